#include "base/crypto/aead.h"

#include "base/crypto/openssl.h"

namespace keygrove {
namespace {

// Writes `tag` when it encrypts, and checks it when it decrypts.
bool RunGcm(bool encrypt, const SecretBytes& key, ByteView nonce, ByteView associated, ByteView in,
            uint8_t* out, uint8_t* tag) {
  // Fetched once: a fetch costs more than a short message.
  static const EVP_CIPHER* const kCipher = EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr);
  const Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> owner(EVP_CIPHER_CTX_new());
  EVP_CIPHER_CTX* context = owner.get();
  int size = 0;
  return context != nullptr && key.size() == kAeadKeySize && nonce.size() == kAeadNonceSize &&
         EVP_CipherInit_ex2(context, kCipher, key.Reveal().data(), nonce.data(), encrypt ? 1 : 0,
                            nullptr) == 1 &&
         EVP_CipherUpdate(context, nullptr, &size, associated.data(), associated.size()) == 1 &&
         EVP_CipherUpdate(context, out, &size, in.data(), in.size()) == 1 &&
         (encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, kAeadTagSize, tag) == 1) &&
         EVP_CipherFinal_ex(context, out + size, &size) == 1 &&
         (!encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, kAeadTagSize, tag) == 1);
}

}  // namespace

absl::StatusOr<Bytes> AeadEncrypt(const SecretBytes& key, ByteView nonce, ByteView associated,
                                  ByteView content) {
  Bytes encrypted(content.size() + kAeadTagSize);
  if (!RunGcm(/*encrypt=*/true, key, nonce, associated, content, encrypted.data(),
              &encrypted[content.size()])) {
    return OpenSslError("encrypt a key");
  }
  return encrypted;
}

std::optional<SecretBytes> AeadDecrypt(const SecretBytes& key, ByteView nonce, ByteView associated,
                                       ByteView encrypted) {
  if (encrypted.size() <= kAeadTagSize) return std::nullopt;
  SecretBytes content(encrypted.size() - kAeadTagSize);
  Bytes tag = ToBytes(encrypted.last(kAeadTagSize));
  if (!RunGcm(/*encrypt=*/false, key, nonce, associated, encrypted.first(content.size()),
              content.RevealMutable().data(), tag.data())) {
    return std::nullopt;
  }
  return content;
}

}  // namespace keygrove
