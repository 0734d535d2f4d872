// Keeps a signing key's seeds under a passphrase. The rest of a key is public, and changes with
// each signature; the locked seeds change only in a forward-secure key.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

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

// The cipher's key that a passphrase gives with one salt. It locks and unlocks without scrypt.
class SeedLock {
 public:
  absl::StatusOr<LockedSeeds> Lock(const SecretBytes& seeds, ByteView public_key) const;
  absl::StatusOr<SecretBytes> Unlock(const LockedSeeds& locked, ByteView public_key) const;

 private:
  friend class Passphrase;

  SeedLock(uint32_t log2_cost, std::string salt, SecretBytes key, std::string_view hint)
      : log2_cost_(log2_cost), salt_(std::move(salt)), key_(std::move(key)), hint_(hint) {}

  uint32_t log2_cost_;
  std::string salt_;
  SecretBytes key_;
  std::string_view hint_;  // From HintForWrongPassphrase.
};

// Thread-safe once PrepareToLock has succeeded.
class Passphrase {
 public:
  explicit Passphrase(SecretBytes text) : text_(std::move(text)) {}

  // For bytes that cannot be guessed, which gain nothing from scrypt's cost.
  static Passphrase FromKey(SecretBytes key);

  // The file's first line, without a byte-order mark or its line ending.
  static absl::StatusOr<Passphrase> Read(const std::filesystem::path& path);

  // All seeds that one object locks share a salt, so a batch pays for scrypt once: here, or in its
  // first Lock.
  absl::Status PrepareToLock() const;
  absl::StatusOr<LockedSeeds> Lock(const SecretBytes& seeds, ByteView public_key) const;
  absl::StatusOr<SecretBytes> Unlock(const LockedSeeds& locked, ByteView public_key) const;

  // With the salt and the cost of `locked`.
  absl::StatusOr<SeedLock> LockOf(const LockedSeeds& locked) const;

  // For a format that has a cipher of its own.
  const SecretBytes& text() const { return text_; }

 private:
  absl::StatusOr<SeedLock> Derive(uint32_t log2_cost, std::string salt) const;

  SecretBytes text_;
  bool is_guessable_ = true;
  mutable std::optional<SeedLock> own_lock_;
};

}  // namespace keygrove
