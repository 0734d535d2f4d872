// Makes files and folders. What root makes in another user's folder goes to that user, who could
// otherwise no longer use a fleet, a server's state or a folder of marks.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>

#include "base/files/file_io.h"

namespace keygrove {

// Secrets are handed over only in a folder that no one but its owner can enter.
enum class Contents : uint8_t { kSecrets, kNoSecrets };

// As OpenAt, for `flags` that have O_CREAT or O_TMPFILE.
Descriptor CreateAt(int folder, const std::filesystem::path& name, int flags, mode_t mode,
                    Contents contents = Contents::kSecrets);

// As mkdir.
int MakeFolder(const std::filesystem::path& path, mode_t mode,
               Contents contents = Contents::kSecrets);

}  // namespace keygrove
