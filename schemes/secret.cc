#include "schemes/secret.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>

namespace keygrove {

void Wipe(void* memory, size_t size) {
  if (size > 0) OPENSSL_cleanse(memory, size);
}

void Wipe(std::string& text) {
  Wipe(text.data(), text.size());
  text.clear();
}

absl::StatusOr<SecretBytes> SecretBytes::Random(size_t size) {
  SecretBytes secret(size);
  if (RAND_priv_bytes_ex(nullptr, secret.bytes_.data(), size, /*strength=*/256) != 1) {
    return absl::InternalError("OpenSSL's random generator failed");
  }
  return secret;
}

}  // namespace keygrove
