#include "keys/sealing/seal.h"

#include <openssl/cms.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/crypto/certificates.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

using Cms = Owned<CMS_ContentInfo, CMS_ContentInfo_free>;

// Without CMS_BINARY, OpenSSL would change line endings in the content.
constexpr unsigned kFlags = CMS_BINARY | CMS_USE_KEYID;

// CMS_decrypt would also open a plain EnvelopedData, which anyone can alter.
Cms ParseEnvelope(ByteView bytes) {
  Cms cms = FromDer<CMS_ContentInfo_free>(d2i_CMS_ContentInfo, bytes);
  if (cms != nullptr &&
      OBJ_obj2nid(CMS_get0_type(cms.get())) != NID_id_smime_ct_authEnvelopedData) {
    cms.reset();
  }
  ERR_clear_error();
  return cms;
}

}  // namespace

// OpenSSL seals only to certificates, so the bare key gets an unsigned one that never leaves
// memory.
absl::StatusOr<Sealer> Sealer::For(PublicHalf recipient) {
  KG_ASSIGN_OR_RETURN(Certificate holder, DraftCertificate("recipient", /*days=*/1));
  if (X509_set_pubkey(holder.get(), recipient.get()) != 1) return OpenSslError("hold a recipient");
  KG_RETURN_IF_ERROR(AddExtension(holder.get(), holder.get(), NID_subject_key_identifier, "hash"));
  // This fills OpenSSL's cache of extensions, so that the threads which seal only read it.
  if (X509_get0_subject_key_id(holder.get()) == nullptr) return OpenSslError("name a recipient");
  return Sealer(std::move(recipient), std::move(holder));
}

absl::StatusOr<Bytes> Sealer::Seal(ByteView content) const {
  KG_RETURN_IF_ERROR(StirRandomness());
  const Cms cms(CMS_encrypt(nullptr, nullptr, EVP_aes_256_gcm(), kFlags | CMS_PARTIAL));
  if (cms == nullptr || CMS_add1_recipient_cert(cms.get(), holder_.get(), kFlags) == nullptr ||
      CMS_final(cms.get(), ReaderOf(content).get(), nullptr, kFlags) != 1) {
    return OpenSslError("seal a key");
  }
  Bytes sealed = ToDer(i2d_CMS_ContentInfo, cms.get());
  if (sealed.empty()) return OpenSslError("encode a sealed key");
  return sealed;
}

bool IsEnvelope(ByteView bytes) { return ParseEnvelope(bytes) != nullptr; }

absl::StatusOr<SecretBytes> Unseal(const KeyPair& recipient, ByteView sealed) {
  const Cms cms = ParseEnvelope(sealed);
  if (cms == nullptr) return Refused("this is not a sealed key, or it is damaged");
  const Bio content = SecretWriter();
  if (CMS_decrypt(cms.get(), recipient.get(), nullptr, nullptr, content.get(), CMS_BINARY) != 1) {
    return Refused("it is sealed to another recipient, or it is damaged");
  }
  return SecretBytes(ContentOf(content));
}

}  // namespace keygrove
