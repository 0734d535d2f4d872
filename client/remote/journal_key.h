// The recipient key of a journal, which opens every key of its request.
#pragma once

#include <filesystem>

#include "base/files/folder.h"
#include "keys/private/passphrase.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

// Unless `passphrase` is null, the key is locked as the request's own keys will be.
absl::Status MakeJournalKey(const std::filesystem::path& journal, const Passphrase* passphrase);
absl::StatusOr<KeyPair> ReadJournalKey(const std::filesystem::path& journal,
                                       const Passphrase* passphrase);

// Overwrites it, as far as the file system lets a file be overwritten in place, and removes it.
absl::Status DestroyJournalKey(const Folder& journal);

}  // namespace keygrove
