// The LMS private keys of Caliptra's image builder: both type codes, I and SEED. Keygrove only
// reads them.
#include "keys/formats/foreign_key.h"
#include "keys/formats/profile.h"
#include "schemes/lms/rules.h"

namespace keygrove {

std::optional<ForeignKey> CaliptraLms(ByteView bytes) {
  ByteReader reader(bytes);
  const ParameterSet* set = TakeLmsTypes(reader);
  if (set == nullptr || set->top().leaf.n != 24) return std::nullopt;
  ForeignKey key = KeyOfSet("caliptra", *set, 0);
  key.seeds = SecretBytes(reader.Take(kLmsIdSize + set->top().leaf.n));
  if (!reader.ended_exactly()) return std::nullopt;
  key.index_doubt = "Caliptra's key files hold no index, and its image builder signs at index 5";
  if (FindProfile("caliptra")->check(*set).ok()) key.profile = "caliptra";
  return key;
}

}  // namespace keygrove
