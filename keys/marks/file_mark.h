// High-water marks in a folder, one file for each key or sector. Each names its own file's stamp.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "base/files/state_file.h"
#include "keys/marks/mark_store.h"
#include "schemes/key.h"

namespace keygrove {

std::filesystem::path MarkPathOf(const std::filesystem::path& folder, const PrivateKey& key);

// The store holds its file's lock for as long as it lives, so a second copy of the key waits. A
// mark that is missing or is a copy is FailedPrecondition, unless `need` takes it.
absl::StatusOr<std::unique_ptr<MarkStore>> OpenFileMark(const std::filesystem::path& folder,
                                                        const PrivateKey& key, MarkNeed need,
                                                        const OnWait& on_wait);

// The same for the mark of anything else. A blank one is at `first`.
absl::StatusOr<std::unique_ptr<MarkStore>> OpenMarkFile(const std::filesystem::path& path,
                                                        const SignatureIndex& first, MarkNeed need,
                                                        const OnWait& on_wait);

// Waits for no one and changes nothing. It does not tell a copy from the original.
absl::StatusOr<std::optional<Mark>> PeekMarkFile(const std::filesystem::path& path);

// Makes each mark in the folder the original. Returns how many there are.
absl::StatusOr<uint64_t> AdoptMarks(const std::filesystem::path& folder, const OnWait& on_wait);

}  // namespace keygrove
