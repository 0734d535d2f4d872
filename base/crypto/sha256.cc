#include "base/crypto/sha256.h"

#include "absl/log/check.h"

namespace keygrove {
namespace {

// Fetched once: a fetch costs more than a short hash.
const EVP_MD* FetchedSha256() {
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA-256", nullptr);
  return kSha256;
}

}  // namespace

Sha256Digest Sha256Of(ByteView bytes) {
  Sha256Digest digest = {};
  CHECK_EQ(EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, FetchedSha256(), nullptr),
           1);
  return digest;
}

RunningSha256::RunningSha256() : context_(EVP_MD_CTX_new()) {
  CHECK(context_ != nullptr && EVP_DigestInit_ex(context_.get(), FetchedSha256(), nullptr) == 1);
}

void RunningSha256::Add(ByteView bytes) {
  CHECK_EQ(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()), 1);
}

std::string RunningSha256::Hex() const {
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> copy(EVP_MD_CTX_dup(context_.get()));
  Sha256Digest digest = {};
  CHECK(copy != nullptr && EVP_DigestFinal_ex(copy.get(), digest.data(), nullptr) == 1);
  return ToHex(digest);
}

}  // namespace keygrove
