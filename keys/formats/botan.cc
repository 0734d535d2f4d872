// The PKCS#8 private keys of Botan 3.
#include "base/openssl.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"
#include "keys/public/key_info.h"

namespace keygrove {
namespace {

constexpr char kHssIdentifier[] = "1.3.6.1.4.1.25258.1.13";
constexpr uint8_t kPrfKeygenDerivation = 2;

class Botan final : public KeyFormat {
 public:
  absl::StatusOr<FormatPlan> Plan(const ParameterSet& params) const override {
    if (SchemeName(params) == "xmssmt") return CannotHold("Botan", params, "it has no XMSS^MT");
    FormatPlan plan;
    plan.top_tree_only = true;
    plan.caveat = "Botan keeps no tree state, and rebuilds every tree for every signature";
    return plan;
  }

  std::vector<SecretBytes> Encode(const PrivateKey& key,
                                  absl::Span<const NodeMap> /*extra_nodes*/) const override {
    if (!IsLms(key.params)) {
      const SecretBytes bytes = JoinSecret(
          {PublicKeyOf(key), /*index*/ U32(0), SkPrf(key), SkSeed(key), U8(kPrfKeygenDerivation)});
      return OneFile(Pkcs8(kOlderXmssIdentifier, OctetString(bytes.Reveal()).Reveal()));
    }
    Bytes header = Join({U32(key.params.levels.size()), /*index*/ U64(0)});
    for (const TreeParams& tree : key.params.levels) {
      Append(header, Join({U32(tree.tree_type), U32(tree.ots_type)}));
    }
    return OneFile(Pkcs8(kHssIdentifier, JoinSecret({header, LmsSeed(key), LmsId(key)}).Reveal()));
  }
};

}  // namespace

const KeyFormat& BotanFormat() {
  static const Botan kFormat;
  return kFormat;
}

}  // namespace keygrove
