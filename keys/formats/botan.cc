// The PKCS#8 private keys of Botan 3.
#include "base/openssl.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"
#include "keys/public/key_info.h"

namespace keygrove {
namespace {

constexpr uint8_t kPrfKeygenDerivation = 2;

class Botan final : public KeyFormat {
 public:
  Botan() : KeyFormat("Botan", {Scheme::kXmss, Scheme::kLms}) {}

  std::vector<SecretBytes> Encode(const PrivateKey& key,
                                  absl::Span<const NodeMap> /*extra_nodes*/) const override {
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

 private:
  absl::StatusOr<FormatPlan> PlanFor(const ParameterSet& params) const override {
    if (SchemeName(params) == "xmssmt") return CannotHold("Botan", params, "it has no XMSS^MT");
    FormatPlan plan;
    plan.top_tree_only = true;
    plan.caveat = "Botan keeps no tree state, and rebuilds every tree for every signature";
    return plan;
  }
};

}  // namespace

const KeyFormat& BotanFormat() {
  static const Botan kFormat;
  return kFormat;
}

}  // namespace keygrove
