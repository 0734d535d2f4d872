// Keeps a signing key's seeds under a passphrase. The rest of a key is public, and changes with
// each signature; the locked seeds never change.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/secret.h"

namespace keygrove {

// key_file.proto describes the fields.
struct LockedSeeds {
  uint32_t log2_cost = 0;
  std::string salt;
  std::string nonce;
  std::string ciphertext;
};

// Thread-safe once PrepareToLock has succeeded.
class Passphrase {
 public:
  explicit Passphrase(SecretBytes text) : text_(std::move(text)) {}

  // The file's first line, without a byte-order mark or its line ending.
  static absl::StatusOr<Passphrase> Read(const std::filesystem::path& path);

  // All seeds that one object locks share a salt, so a batch pays for scrypt once: here, or in its
  // first Lock.
  absl::Status PrepareToLock() const;
  absl::StatusOr<LockedSeeds> Lock(const SecretBytes& seeds, ByteView public_key) const;
  absl::StatusOr<SecretBytes> Unlock(const LockedSeeds& locked, ByteView public_key) const;

 private:
  absl::StatusOr<SecretBytes> DeriveKey(const LockedSeeds& locked) const;

  SecretBytes text_;
  mutable std::string locking_salt_;
  mutable std::optional<SecretBytes> locking_key_;
};

}  // namespace keygrove
