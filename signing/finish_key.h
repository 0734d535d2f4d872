// The last step of every new key, however it arrives: it gets its mark and its passphrase.
#pragma once

#include <filesystem>
#include <optional>

#include "absl/status/statusor.h"
#include "keys/private/key_file.h"

namespace keygrove {

struct Protection {
  const Passphrase* passphrase = nullptr;
  std::optional<std::filesystem::path> state_folder;  // The key is bound to a new mark there.
};

// InvalidArgument for a set whose keys have no mark.
absl::Status CheckCanHaveMark(const ParameterSet& params);

// Makes the marks' folder and tries it, so that no work is spent on a key that cannot be finished.
absl::Status PrepareToFinish(const ParameterSet& params, const Protection& protection);

// Returns the file to store. The mark is durable by then. `stored` is what `file` holds.
absl::StatusOr<SecretBytes> FinishKey(SecretBytes file, StoredKey stored,
                                      const Protection& protection);

}  // namespace keygrove
