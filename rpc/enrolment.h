// Keys for TLS, and the certificate requests (PKCS #10) by which they never have to travel.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

enum class TlsKeyType : uint8_t {
  kEcdsa,  // P-256.
  kMlDsa,  // ML-DSA-65.
};

inline std::vector<std::string> TlsKeyTypeNames() { return {"ecdsa", "ml-dsa"}; }
// Nothing for any other text.
std::optional<TlsKeyType> FindTlsKeyType(std::string_view name);
// The type for a key that is to be like this certificate's.
TlsKeyType KeyTypeOf(const X509* certificate);

absl::StatusOr<KeyPair> GenerateTlsKey(TlsKeyType type);
// For client.key. An ML-DSA key is written as its seed alone, the only form that BoringSSL reads.
absl::StatusOr<SecretBytes> EncodeCallerKey(const KeyPair& key);

absl::StatusOr<PublicHalf> PublicHalfOf(const EVP_PKEY* key);

// In PEM. It names no one, since the authority chooses the name.
absl::StatusOr<std::string> RequestFor(const KeyPair& key);

// The key of a request in PEM or DER, if that key has signed it and is fit for TLS.
absl::StatusOr<PublicHalf> ReadRequest(const std::filesystem::path& path);

}  // namespace keygrove
