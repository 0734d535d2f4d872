// A file whose content must never go back or exist twice: a signing key, its high-water mark, or
// a sealed key that is being opened.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "base/files/folder.h"

namespace keygrove {

// Called before a wait for another holder. Its error takes the place of the wait.
using OnWait = std::function<absl::Status()>;

// Holds the file's lock for as long as it lives.
class StateFile {
 public:
  // Follows symbolic links, and refuses a file with several hard links. `on_wait` may be null.
  static absl::StatusOr<StateFile> Open(const std::filesystem::path& path, const OnWait& on_wait);

  // The same for a file that will only be read and removed.
  static absl::StatusOr<StateFile> OpenToRemove(const std::filesystem::path& path,
                                                const OnWait& on_wait);

  // Like Exists, but a file that was lost in the middle of Replace is an error, and not absent.
  static absl::StatusOr<bool> IsThere(const std::filesystem::path& path);

  // Why Open would refuse the path for what it is, without opening it.
  static absl::Status CheckIsRegular(const std::filesystem::path& path);

  // With links resolved.
  std::filesystem::path path() const { return folder_.path() / name_; }

  absl::StatusOr<SecretBytes> Read(size_t max_size) const;

  // Atomic and durable. After an error the file holds the old content or the new.
  absl::Status Replace(ByteView content);

  // Durable. After an error the file may or may not be there.
  absl::Status Remove();

 private:
  StateFile(Folder folder, std::string name, Descriptor file);

  static absl::StatusOr<StateFile> Lock(const std::filesystem::path& path, const OnWait& on_wait,
                                        int mode);
  absl::StatusOr<struct stat> CheckIsSoleName() const;

  Folder folder_;
  std::string name_;
  Descriptor file_;
};

}  // namespace keygrove
