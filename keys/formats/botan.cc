// The PKCS#8 private keys of Botan 3.
#include "base/crypto/openssl.h"
#include "keys/formats/foreign_key.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"
#include "keys/public/key_info.h"
#include "schemes/lms/rules.h"

namespace keygrove {
namespace {

constexpr uint8_t kPrfKeygenDerivation = 2;

std::vector<SecretBytes> EncodeBotan(const PrivateKey& key,
                                     absl::Span<const NodeMap> /*extra_nodes*/) {
  if (IsXmss(key.params)) {
    const SecretBytes bytes = JoinSecret(
        {PublicKeyOf(key), /*index*/ U32(0), SkPrf(key), SkSeed(key), U8(kPrfKeygenDerivation)});
    // Botan knows only the identifier from before RFC 9802.
    return OneFile(Pkcs8(IdentifiersOf(key.public_key).value().older_identifier,
                         OctetString(bytes.Reveal()).Reveal()));
  }
  Bytes header = Join({U32(key.params.levels.size()), /*index*/ U64(0)});
  for (const TreeParams& tree : key.params.levels) {
    Append(header, Join({U32(tree.tree_type), U32(tree.ots_type)}));
  }
  return OneFile(
      Pkcs8(kBotanHssIdentifier, JoinSecret({header, LmsSeed(key), LmsId(key)}).Reveal()));
}

absl::StatusOr<FormatPlan> PlanBotan(const ParameterSet& params) {
  if (SchemeName(params) == "xmssmt") return CannotHold("Botan", params, "it has no XMSS^MT");
  FormatPlan plan;
  plan.top_tree_only = true;
  plan.caveat = "Botan keeps no tree state, and rebuilds every tree for every signature";
  return plan;
}

}  // namespace

constexpr KeyFormat kBotanFormat = {
    "Botan", {Scheme::kXmss, Scheme::kLms}, &PlanBotan, &EncodeBotan};

std::optional<ForeignKey> BotanHss(ByteView bytes) {
  ByteReader reader(bytes);
  const uint32_t count = reader.TakeU32();
  const uint64_t index = reader.TakeInteger(8);
  if (count > kMaxHssLevels) return std::nullopt;
  std::vector<const ParameterSet*> levels(count);
  for (const ParameterSet*& level : levels) level = TakeLmsTypes(reader);
  std::optional<ForeignKey> key = KeyOfLevels("botan", levels, index);
  if (key.has_value()) key->seeds = TakeSeedAndId(reader, key->params);
  if (!reader.ended_exactly()) return std::nullopt;
  return key;
}

std::optional<ForeignKey> BotanXmss(ByteView bytes) {
  ByteReader reader(bytes);
  const ParameterSet* set = FindXmssType(reader.TakeU32(), "xmss");
  if (set == nullptr) return std::nullopt;
  const int n = set->top().leaf.n;
  const ByteView root = reader.Take(n);
  const ByteView public_seed = reader.Take(n);
  ForeignKey key = KeyOfSet("botan", *set, reader.TakeU32());
  const ByteView sk_prf = reader.Take(n);
  key.seeds = JoinSecret({reader.Take(n), sk_prf, public_seed});
  // Older releases leave out the last byte, which names the derivation.
  if (reader.overran() || reader.left() > 1) return std::nullopt;
  SetPublicKey(key, public_seed, root);
  return key;
}

}  // namespace keygrove
