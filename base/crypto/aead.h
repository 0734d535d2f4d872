// OpenSSL's AES-256-GCM, for a message that is whole in memory.
#pragma once

#include <cstddef>
#include <optional>

#include "absl/status/statusor.h"
#include "base/secret.h"

namespace keygrove {

inline constexpr size_t kAeadKeySize = 32;
inline constexpr size_t kAeadNonceSize = 12;
inline constexpr size_t kAeadTagSize = 16;

// The ciphertext, then the tag. A nonce must never be used twice with one key.
absl::StatusOr<Bytes> AeadEncrypt(const SecretBytes& key, ByteView nonce, ByteView associated,
                                  ByteView content);

// Nothing unless all four are as they were when it was encrypted.
std::optional<SecretBytes> AeadDecrypt(const SecretBytes& key, ByteView nonce, ByteView associated,
                                       ByteView encrypted);

}  // namespace keygrove
