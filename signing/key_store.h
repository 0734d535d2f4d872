// Where a signer keeps its key.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "base/files/state_file.h"

namespace keygrove {

// Holds the bytes of one key file, for one signer at a time.
class KeyStore {
 public:
  virtual ~KeyStore() = default;

  // For messages.
  virtual std::string Name() const = 0;

  virtual absl::StatusOr<SecretBytes> Read() = 0;

  // Tells the present bytes from any copy of them. If it is empty, only a mark can do that.
  virtual absl::StatusOr<std::string> Stamp() = 0;

  // Atomic and durable. After an error the store holds the old bytes or the new.
  virtual absl::Status Replace(const StampedContent& file, OldVersion old) = 0;
};

}  // namespace keygrove
