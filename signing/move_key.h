// Moves a key to another file, so that whatever fails, at most one of the two can sign.
#pragma once

#include <filesystem>

#include "signing/key_guard.h"

namespace keygrove {

// `out` signs on from the key's index, wherever it is first used, and `path` is gone. The same call
// finishes a move that was interrupted. Returns the key as it was moved, and needs no passphrase.
absl::StatusOr<StoredKey> MoveKey(const std::filesystem::path& path,
                                  const std::filesystem::path& out, Guarding guarding);

}  // namespace keygrove
