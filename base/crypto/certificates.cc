#include "base/crypto/certificates.h"

#include <openssl/bn.h>
#include <openssl/x509v3.h>

#include "absl/strings/str_cat.h"
#include "base/crypto/distinguished_name.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// Other machines' clocks may be behind.
constexpr int kBackdatingSeconds = 300;

}  // namespace

absl::StatusOr<Certificate> DraftCertificate(std::string_view subject, int days) {
  Certificate draft(X509_new());
  const Owned<BIGNUM, BN_free> serial(BN_new());
  if (draft == nullptr || serial == nullptr) return OpenSslError("allocate");
  KG_ASSIGN_OR_RETURN(const DistinguishedName name, ParseDistinguishedName(subject));
  X509* x = draft.get();
  if (X509_set_version(x, X509_VERSION_3) != 1 ||
      BN_rand(serial.get(), /*bits=*/127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) != 1 ||
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(x)) == nullptr ||
      X509_set_subject_name(x, name.get()) != 1 || X509_set_issuer_name(x, name.get()) != 1 ||
      X509_gmtime_adj(X509_getm_notBefore(x), -kBackdatingSeconds) == nullptr ||
      X509_time_adj_ex(X509_getm_notAfter(x), days, 0, nullptr) == nullptr) {
    return OpenSslError("draft a certificate");
  }
  return draft;
}

absl::Status AddExtension(X509* certificate, X509* issuer, int nid, const std::string& value) {
  X509V3_CTX context = {};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_nconf_nid(nullptr, &context, nid, value.c_str()));
  if (extension != nullptr && X509_add_ext(certificate, extension.get(), /*loc=*/-1) == 1) {
    return absl::OkStatus();
  }
  return OpenSslError(absl::StrCat("add the extension ", OBJ_nid2sn(nid)));
}

}  // namespace keygrove
