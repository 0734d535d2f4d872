#include "keys/public/root_certificate.h"

#include <openssl/x509v3.h>

#include "base/crypto/certificates.h"
#include "base/status_macros.h"
#include "keys/public/key_info.h"

namespace keygrove {

// OpenSSL cannot sign with these keys, and has no setters for what X509_sign would fill in.
absl::StatusOr<Bytes> MakeRootCertificate(
    const PublicKey& key, std::string_view subject, int days,
    const std::function<absl::StatusOr<Bytes>(ByteView message)>& sign, bool older_identifier) {
  KG_ASSIGN_OR_RETURN(const char* identifier, IdentifierOf(key, older_identifier));
  KG_ASSIGN_OR_RETURN(const Certificate root, DraftCertificate(subject, days));
  X509* x = root.get();
  KG_RETURN_IF_ERROR(FillKeyInfo(key, X509_get_X509_PUBKEY(x), older_identifier));
  KG_RETURN_IF_ERROR(AddExtension(x, x, NID_basic_constraints, "critical,CA:TRUE"));
  KG_RETURN_IF_ERROR(
      AddExtension(x, x, NID_key_usage, "critical,digitalSignature,keyCertSign,cRLSign"));
  KG_RETURN_IF_ERROR(AddExtension(x, x, NID_subject_key_identifier, "hash"));

  const ASN1_BIT_STRING* signature_field = nullptr;
  const X509_ALGOR* outer_algorithm = nullptr;
  X509_get0_signature(&signature_field, &outer_algorithm, x);
  for (const X509_ALGOR* algorithm : {outer_algorithm, X509_get0_tbs_sigalg(x)}) {
    if (X509_ALGOR_set0(const_cast<X509_ALGOR*>(algorithm), OBJ_txt2obj(identifier, 1),
                        V_ASN1_UNDEF, nullptr) != 1) {
      return OpenSslError("name the signature algorithm");
    }
  }
  Bytes content(std::max(i2d_re_X509_tbs(x, nullptr), 0));
  uint8_t* end = content.data();
  if (content.empty() || i2d_re_X509_tbs(x, &end) <= 0) return OpenSslError("encode a certificate");

  KG_ASSIGN_OR_RETURN(Bytes signature, sign(content));
  auto* bits = const_cast<ASN1_BIT_STRING*>(signature_field);
  if (ASN1_BIT_STRING_set(bits, signature.data(), signature.size()) != 1) {
    return OpenSslError("store the signature");
  }
  // Or OpenSSL would drop the signature's trailing zero bits.
  bits->flags = ASN1_STRING_FLAG_BITS_LEFT;
  return ToDer(i2d_X509, x);
}

}  // namespace keygrove
