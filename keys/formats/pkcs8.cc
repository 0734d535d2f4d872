// SLH-DSA private keys as RFC 9909 has them, in PEM, which OpenSSL 3.5 and later sign with.
#include <string>

#include "base/openssl.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"

namespace keygrove {
namespace {

class Rfc9909 final : public KeyFormat {
 public:
  Rfc9909() : KeyFormat("the pkcs8 format", {Scheme::kSlhDsa}) {}

  // Section 5: SK.seed, SK.prf, PK.seed and PK.root, with no inner OCTET STRING.
  std::vector<SecretBytes> Encode(const PrivateKey& key,
                                  absl::Span<const NodeMap> /*extra_nodes*/) const override {
    const SecretBytes der = Pkcs8(key.params.stateless->identifier.c_str(),
                                  JoinSecret({key.seeds.Reveal(), RootBytes(key)}).Reveal());
    std::string pem = ToPem("PRIVATE KEY", der.Reveal());
    SecretBytes file(AsBytes(pem));
    Wipe(pem);
    return OneFile(std::move(file));
  }

 private:
  absl::StatusOr<FormatPlan> PlanFor(const ParameterSet& params) const override {
    if (!params.stateless->identifier.empty()) return FormatPlan();
    return CannotHold("the pkcs8 format", params,
                      "the draft has no object identifiers, and the format no count of signatures");
  }
};

}  // namespace

const KeyFormat& Pkcs8Format() {
  static const Rfc9909 kFormat;
  return kFormat;
}

}  // namespace keygrove
