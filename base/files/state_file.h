// A file whose content must never go back or exist twice: a signing key, its high-water mark, or
// a sealed key that is being opened.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "base/files/folder.h"
#include "base/files/stamp.h"

namespace keygrove {

// Called before a wait for another holder. Its error takes the place of the wait.
using OnWait = std::function<absl::Status()>;

// What becomes of the bytes that a file held before. Erasing overwrites them, as far as the file
// system writes in place, and costs one more sync.
enum class OldVersion : uint8_t { kFreed, kErased };

// Holds the file's lock for as long as it lives.
class StateFile {
 public:
  // Follows symbolic links, and refuses a file with several hard links. `on_wait` may be null.
  static absl::StatusOr<StateFile> Open(const std::filesystem::path& path, const OnWait& on_wait);

  // The same for a file that will only be read and removed.
  static absl::StatusOr<StateFile> OpenToRemove(const std::filesystem::path& path,
                                                const OnWait& on_wait);

  // Only keeps the file's writers away, and so does not mind its other links.
  static absl::StatusOr<StateFile> Hold(const std::filesystem::path& path);

  // Like Exists, but a file that was lost in the middle of Replace is an error, and not absent.
  static absl::StatusOr<bool> IsThere(const std::filesystem::path& path);

  // Why Open would refuse the path for what it is, without opening it.
  static absl::Status CheckIsRegular(const std::filesystem::path& path);

  // Takes no lock, and so gives a whole version that may be outdated already. It also reads a pipe.
  static absl::StatusOr<SecretBytes> Peek(const std::filesystem::path& path, size_t max_size);

  // With links resolved.
  std::filesystem::path path() const { return folder_.path() / name_; }

  absl::StatusOr<SecretBytes> Read(size_t max_size) const;

  absl::StatusOr<std::string> Stamp() const { return StampOf(file_.get(), path()); }

  // Atomic and durable. After an error the file holds the old content or the new.
  absl::Status Replace(ByteView content, OldVersion old = OldVersion::kFreed);
  absl::Status ReplaceStamped(const StampedContent& content, OldVersion old = OldVersion::kFreed);

  // Both are durable. After an error the file may or may not have its name.
  absl::Status Remove(OldVersion old = OldVersion::kFreed);
  // Within its folder, and never over another file.
  absl::Status Rename(const std::string& name);

 private:
  StateFile(Folder folder, std::string name, Descriptor file);

  static absl::StatusOr<StateFile> Lock(const std::filesystem::path& path, const OnWait& on_wait,
                                        int mode);
  static absl::StatusOr<StateFile> Claim(absl::StatusOr<StateFile> locked);
  absl::StatusOr<struct stat> CheckIsSoleName() const;
  absl::Status Erase(const Descriptor& old) const;

  Folder folder_;
  std::string name_;
  Descriptor file_;
};

}  // namespace keygrove
