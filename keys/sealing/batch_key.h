// One encapsulation for many files that their recipient opens at once: a random key, sealed as
// seal.h does it, encrypts each of them with AES-256-GCM. docs/reference/api.md gives the layout.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "keys/sealing/seal.h"

namespace keygrove {

// Thread-safe.
class BatchKey {
 public:
  // Which file an envelope holds. It opens only under the same label, so none can take the place
  // of another.
  struct Label {
    uint64_t index;
    ByteView public_key;
    std::string_view suffix;
  };

  static absl::StatusOr<BatchKey> Draw(const Sealer& sealer);
  // InvalidArgument if it is damaged, or sealed to another key.
  static absl::StatusOr<BatchKey> Open(const KeyPair& recipient, ByteView sealed);

  const Bytes& sealed() const { return sealed_; }

  absl::StatusOr<Bytes> Encrypt(const Label& label, ByteView content) const;
  absl::StatusOr<SecretBytes> Decrypt(const Label& label, ByteView encrypted) const;

 private:
  BatchKey(SecretBytes key, Bytes sealed) : key_(std::move(key)), sealed_(std::move(sealed)) {}

  SecretBytes key_;
  Bytes sealed_;
};

}  // namespace keygrove
