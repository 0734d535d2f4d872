#include "signing/foreign/foreign_trees.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "schemes/lms/wire.h"
#include "schemes/signing.h"

namespace keygrove {
namespace {

absl::Status SeedsGiveAnotherRoot(const ForeignKey& foreign) {
  return absl::InvalidArgumentError(absl::StrCat(
      "its seeds do not give the public key's root: the file is damaged, or its tool derives "
      "one-time keys in a way that Keygrove lacks",
      foreign.format == "caliptra" ? "; Caliptra's image builder does, since its tall trees have "
                                     "zeros for every one-time key but one"
                                   : ""));
}

// An upper leaf that has signed a tree must never sign anything else, so ours must be that very
// signature, down to the first level on which the key has gone on to a new leaf.
bool RepeatsLinks(const PrivateKey& key, const ForeignKey& foreign) {
  if (foreign.links.empty()) return true;
  const Signature parts = DraftSignature(key);
  for (size_t level = 0; level < foreign.links.size(); ++level) {
    const Bytes& theirs = foreign.links[level];
    if (parts[level].leaf > ByteReader(theirs).TakeU32()) return true;
    if (EncodeLmsSignature(parts[level]) != theirs) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<PrivateKey> ComputeForeignKey(Engine& engine, const ForeignKey& foreign,
                                             const SignatureIndex& index,
                                             const std::string& backend,
                                             const std::function<absl::Status(double)>& report) {
  if (index >= foreign.end_index) return NoSignaturesLeft({0, foreign.end_index});
  const TreeParams& top = foreign.params.top();
  if (foreign.seeds.size() != TreeRulesFor(top).SeedSize(top)) return SeedsGiveAnotherRoot(foreign);
  // Only some files say which of the two their tool has used, and the root settles it anyway.
  std::vector<Derivation> derivations = {Derivation::kStandard, Derivation::kLeafSeed};
  if (foreign.format == "bouncycastle") std::ranges::reverse(derivations);
  for (const Derivation derivation : derivations) {
    Order order;
    order.params = WithDerivation(foreign.params, derivation);
    if (!CheckLeafKinds(order.params).ok()) continue;
    order.range = {index, foreign.end_index};
    order.seeds.emplace(foreign.seeds.Reveal());
    order.backend = backend;
    // The known root checks the top tree, but nothing checks a lower one that is signed again.
    if (order.params.levels.size() > 1) order.verification = Verification::kFull;
    KG_ASSIGN_OR_RETURN(const auto generation, engine.Start(std::move(order)));
    KG_ASSIGN_OR_RETURN(GeneratedKey made, TakeFirstKey(*generation, report));
    PrivateKey key = std::move(made.sectors.front());
    if (PublicKeyOf(key) != EncodePublicKey(foreign.public_key.value())) continue;
    if (!RepeatsLinks(key, foreign)) {
      const SignatureIndex unused = SignatureIndex(ByteReader(foreign.links.front()).TakeU32()) + 1;
      return ComputeForeignKey(engine, foreign, unused << foreign.params.HeightFrom(1), backend,
                               report);
    }
    key.public_key = *foreign.public_key;
    // So that every import of this key has the same marks, whatever index its file showed.
    key.range.first = 0;
    return key;
  }
  return SeedsGiveAnotherRoot(foreign);
}

}  // namespace keygrove
