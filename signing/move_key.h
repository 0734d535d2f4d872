// Moves a key to another file or to a server, so that whatever fails, at most one of them can sign.
#pragma once

#include <filesystem>
#include <string>

#include "signing/key_guard.h"

namespace keygrove {

// Where a key goes. `move` is a random name that the source keeps while it is leaving.
class MoveTarget {
 public:
  virtual ~MoveTarget() = default;

  // Whether an earlier run has finished its part. `owner` is what the source names.
  virtual absl::StatusOr<bool> HasGot(const StoredKey& key, const Owner& owner) = 0;
  // Durably stores the key, which must not sign there yet.
  virtual absl::Status Stage(const StoredKey& key, const std::string& move) = 0;
  // Durably lets it sign. Fails unless that move was staged.
  virtual absl::Status Release(const StoredKey& key, const std::string& move) = 0;
};

// The target signs on from the key's index, and `path` is gone. The same call finishes a move that
// was interrupted. Returns the key as it was moved, and needs no passphrase.
absl::StatusOr<StoredKey> MoveKey(const std::filesystem::path& path, MoveTarget& target,
                                  Guarding guarding);

// The same to a new file, which signs wherever it is first used.
absl::StatusOr<StoredKey> MoveKey(const std::filesystem::path& path,
                                  const std::filesystem::path& out, Guarding guarding);

}  // namespace keygrove
