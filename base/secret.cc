#include "base/secret.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <algorithm>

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

SecretBytes JoinSecret(std::initializer_list<ByteView> parts) {
  size_t size = 0;
  for (const ByteView part : parts) size += part.size();
  SecretBytes joined(size);
  uint8_t* end = joined.RevealMutable().data();
  for (const ByteView part : parts) end = std::ranges::copy(part, end).out;
  return joined;
}

}  // namespace keygrove
