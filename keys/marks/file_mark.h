// High-water marks in a folder, one file for each key or sector.
#pragma once

#include <filesystem>
#include <memory>

#include "base/files/state_file.h"
#include "keys/marks/mark_store.h"
#include "schemes/key.h"

namespace keygrove {

// The store holds its file's lock for as long as it lives, so a second copy of the key waits. A
// missing mark is FailedPrecondition if it `must_exist`, and otherwise starts at the key's first
// index.
absl::StatusOr<std::unique_ptr<MarkStore>> OpenFileMark(const std::filesystem::path& folder,
                                                        const PrivateKey& key, bool must_exist,
                                                        const OnWait& on_wait);

}  // namespace keygrove
