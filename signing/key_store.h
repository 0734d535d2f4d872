// Where a signer keeps its key.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "base/secret.h"

namespace keygrove {

// Holds the bytes of one key file, for one signer at a time. Only a mark guards against a second
// store with a copy of them.
class KeyStore {
 public:
  virtual ~KeyStore() = default;

  // For messages.
  virtual std::string Name() const = 0;

  virtual absl::StatusOr<SecretBytes> Read() = 0;

  // Atomic and durable. After an error the store holds the old bytes or the new.
  virtual absl::Status Replace(ByteView file) = 0;
};

}  // namespace keygrove
