#include "base/crypto/sha256.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "absl/log/check.h"

namespace keygrove {

std::string Sha256Hex(ByteView bytes) {
  // Fetched once: a fetch costs more than a short hash.
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA-256", nullptr);
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest = {};
  CHECK_EQ(EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, kSha256, nullptr), 1);
  return ToHex(digest);
}

}  // namespace keygrove
