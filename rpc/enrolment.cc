#include "rpc/enrolment.h"

#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <openssl/provider.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/crypto/pem_text.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "rpc/pem.h"

namespace keygrove {
namespace {

using Request = Owned<X509_REQ, X509_REQ_free>;

absl::StatusOr<PublicHalf> ParseRequest(ByteView file) {
  constexpr int kLeastSecurityBits = 112;  // NIST SP 800-131A.
  Request request = FromDer<X509_REQ_free>(d2i_X509_REQ, file);
  if (request == nullptr) {
    KG_ASSIGN_OR_RETURN(const SecretBytes pem, PemText(file));
    request.reset(PEM_read_bio_X509_REQ(ReaderOf(pem.Reveal()).get(), nullptr, nullptr, nullptr));
  }
  if (request == nullptr) return Refused("this is not a certificate request in PEM or DER");
  EVP_PKEY* key = X509_REQ_get0_pubkey(request.get());
  if (key == nullptr || X509_REQ_verify(request.get(), key) != 1) {
    return Refused("its own key has not signed it, or it was changed since");
  }
  if (EVP_PKEY_get_security_bits(key) < kLeastSecurityBits) return Refused("its key is too weak");
  return PublicHalfOf(key);
}

}  // namespace

std::optional<TlsKeyType> FindTlsKeyType(std::string_view name) {
  const std::vector<std::string> names = TlsKeyTypeNames();
  const auto found = std::ranges::find(names, absl::AsciiStrToLower(name));
  if (found == names.end()) return std::nullopt;
  return static_cast<TlsKeyType>(found - names.begin());
}

TlsKeyType KeyTypeOf(const X509* certificate) {
  const EVP_PKEY* key = X509_get0_pubkey(certificate);
  const char* name = key == nullptr ? nullptr : EVP_PKEY_get0_type_name(key);
  const bool is_ml_dsa = name != nullptr && std::string_view(name).starts_with("ML-DSA-");
  return is_ml_dsa ? TlsKeyType::kMlDsa : TlsKeyType::kEcdsa;
}

absl::StatusOr<KeyPair> GenerateTlsKey(TlsKeyType type) {
  return KeyPair::Generate(type == TlsKeyType::kMlDsa ? KeyUse::kIssuer : KeyUse::kTls);
}

// The form is a setting of a whole provider, so the key goes through one of its own.
absl::StatusOr<SecretBytes> EncodeCallerKey(const KeyPair& key) {
  KG_ASSIGN_OR_RETURN(const SecretBytes usual, key.EncodePrivate({}));
  const Owned<OSSL_LIB_CTX, OSSL_LIB_CTX_free> library(OSSL_LIB_CTX_new());
  const Owned<OSSL_PROVIDER, OSSL_PROVIDER_unload> provider(
      library == nullptr ? nullptr : OSSL_PROVIDER_load(library.get(), "default"));
  if (provider == nullptr ||
      OSSL_PROVIDER_add_conf_parameter(provider.get(), OSSL_PKEY_PARAM_ML_DSA_OUTPUT_FORMATS,
                                       "seed-only") != 1) {
    return OpenSslError("load a provider");
  }
  const EvpKey copy(PEM_read_bio_PrivateKey_ex(ReaderOf(usual.Reveal()).get(), nullptr, nullptr,
                                               nullptr, library.get(), nullptr));
  const Bio pem = SecretWriter();
  if (copy == nullptr ||
      PEM_write_bio_PrivateKey_ex(pem.get(), copy.get(), nullptr, nullptr, 0, nullptr, nullptr,
                                  library.get(), nullptr) != 1) {
    return OpenSslError("encode a private key");
  }
  return SecretBytes(ContentOf(pem));
}

absl::StatusOr<PublicHalf> PublicHalfOf(const EVP_PKEY* key) {
  return PublicHalf::Parse(ToDer(i2d_PUBKEY, key), KeyUse::kTls);
}

absl::StatusOr<std::string> RequestFor(const KeyPair& key) {
  const Request request(X509_REQ_new());
  if (request == nullptr || X509_REQ_set_pubkey(request.get(), key.get()) != 1 ||
      X509_REQ_sign(request.get(), key.get(), nullptr) <= 0) {
    return OpenSslError("sign a certificate request");
  }
  return ToPem("CERTIFICATE REQUEST", ToDer(i2d_X509_REQ, request.get()));
}

absl::StatusOr<PublicHalf> ReadRequest(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxConfigFileSize));
  absl::StatusOr<PublicHalf> key = ParseRequest(file.Reveal());
  return key.ok() ? key : AboutFile(path, key.status());
}

}  // namespace keygrove
