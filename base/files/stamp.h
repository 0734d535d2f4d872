// Tells a file from its copies. State that must have one owner names its own file's stamp, so a
// copy or a restored backup names a stamp that is not its own.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/secret.h"

namespace keygrove {

// Every stamp has the same length, so that a file's size does not depend on it.
inline constexpr size_t kStampSize = 44;

// One word for the open file or folder: its inode's number, birth time and generation. No copying
// tool can set those, and a rename or a write keeps them. It is empty on a file system that is not
// known to keep them for good, such as FUSE, NFS or FAT. `path` is for errors.
absl::StatusOr<std::string> StampOf(int fd, const std::filesystem::path& path);

// Follows symbolic links.
absl::StatusOr<std::string> StampOf(const std::filesystem::path& path);

// Makes the content of a new file, once that file's stamp is known.
using StampedContent = std::function<SecretBytes(std::string_view stamp)>;

}  // namespace keygrove
