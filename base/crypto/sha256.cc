#include "base/crypto/sha256.h"

#include <openssl/evp.h>

#include "absl/log/check.h"

namespace keygrove {

Sha256Digest Sha256Of(ByteView bytes) {
  // Fetched once: a fetch costs more than a short hash.
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA-256", nullptr);
  Sha256Digest digest = {};
  CHECK_EQ(EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, kSha256, nullptr), 1);
  return digest;
}

}  // namespace keygrove
