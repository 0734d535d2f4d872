// Stateless keys from OpenSSL, and their files: ML-KEM to seal to, ML-DSA to sign with.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/crypto/openssl.h"

namespace keygrove {

enum class KeyUse : uint8_t {
  kRecipient,  // ML-KEM-768 or ML-KEM-1024.
  kIssuer,     // ML-DSA.
  kTls,        // Any; new ones are ECDSA P-256.
};

// That of ML-DSA-65, which new issuers use (FIPS 204, table 2).
inline constexpr size_t kUsualSignatureSize = 3309;

// Thread-safe, and cheap to copy.
class PublicHalf {
 public:
  // A SubjectPublicKeyInfo in DER or PEM, or in base64 or hex as a spreadsheet cell holds it.
  static absl::StatusOr<PublicHalf> Parse(ByteView bytes, KeyUse use);
  static absl::StatusOr<PublicHalf> Read(const std::filesystem::path& path, KeyUse use);

  EVP_PKEY* get() const { return key_.get(); }
  const Bytes& der() const { return der_; }
  // SHA-256 of der(), in hex.
  const std::string& fingerprint() const { return fingerprint_; }

  // `context` keeps signatures for one purpose from serving another (FIPS 204, section 5.2).
  bool Verifies(std::string_view context, ByteView message, ByteView signature) const;

 private:
  friend class KeyPair;
  static absl::StatusOr<PublicHalf> Adopt(EvpKey key, KeyUse use);
  PublicHalf() = default;

  std::shared_ptr<EVP_PKEY> key_;
  Bytes der_;
  std::string fingerprint_;
};

// Thread-safe, and cheap to copy.
class KeyPair {
 public:
  static absl::StatusOr<KeyPair> Generate(KeyUse use);

  // In PEM or DER. `passphrase` must be empty exactly if the key is not encrypted.
  static absl::StatusOr<KeyPair> Parse(ByteView bytes, KeyUse use, ByteView passphrase = {});
  static absl::StatusOr<KeyPair> Read(const std::filesystem::path& path, KeyUse use,
                                      ByteView passphrase = {});

  EVP_PKEY* get() const { return half_.get(); }
  const PublicHalf& public_half() const { return half_; }

  absl::StatusOr<Bytes> Sign(std::string_view context, ByteView message) const;

  // PKCS#8 in PEM. Unless `passphrase` is empty, it is encrypted as OpenSSL's own tools read it.
  absl::StatusOr<SecretBytes> EncodePrivate(ByteView passphrase) const;

  // In PEM. No file is replaced.
  absl::Status WritePrivate(const std::filesystem::path& path, ByteView passphrase = {}) const;
  absl::Status WritePublic(const std::filesystem::path& path) const;

 private:
  explicit KeyPair(PublicHalf half) : half_(std::move(half)) {}

  PublicHalf half_;
};

// The key pair's file under the passphrase `next` in place of `present`. An empty one stands for
// none.
absl::StatusOr<SecretBytes> RelockKeyPairFile(ByteView file, ByteView present, ByteView next);

}  // namespace keygrove
