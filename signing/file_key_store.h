// A key in a file of its own.
#pragma once

#include <filesystem>
#include <memory>

#include "base/files/state_file.h"
#include "keys/private/key_file.h"
#include "signing/key_store.h"

namespace keygrove {

// Takes no lock, so only what never changes in a key file can be trusted.
absl::StatusOr<StoredKey> PreviewKeyFile(const std::filesystem::path& path);

// The store holds the file's lock for as long as it lives, if the key counts its signatures. Any
// other key may be on a read-only volume, and in use by any number of signers.
absl::StatusOr<std::unique_ptr<KeyStore>> OpenFileKeyStore(const std::filesystem::path& path,
                                                           const ParameterSet& params,
                                                           const OnWait& on_wait);

}  // namespace keygrove
