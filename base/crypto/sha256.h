// The digest that names files, keys and records.
#pragma once

#include <openssl/evp.h>

#include <array>
#include <string>

#include "base/bytes.h"
#include "base/owned.h"

namespace keygrove {

using Sha256Digest = std::array<uint8_t, 32>;

Sha256Digest Sha256Of(ByteView bytes);
inline std::string Sha256Hex(ByteView bytes) { return ToHex(Sha256Of(bytes)); }

// For bytes that come in pieces.
class RunningSha256 {
 public:
  RunningSha256();

  void Add(ByteView bytes);
  // Of all that was added so far. More can follow.
  std::string Hex() const;

 private:
  Owned<EVP_MD_CTX, EVP_MD_CTX_free> context_;
};

}  // namespace keygrove
