// Reading files that may hold secrets, and writing files whole or not at all.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "base/secret.h"

namespace keygrove {

// A path as an error or a log shows it, with control characters escaped.
std::string Shown(const std::filesystem::path& path);

// "cannot ACTION PATH: " and errno's text. InvalidArgument where the path is to blame, Unavailable
// where the system is (a full disk, an I/O error).
absl::Status FileError(std::string_view action, const std::filesystem::path& path);

// The same status, with the path before its message.
absl::Status AboutFile(const std::filesystem::path& path, const absl::Status& status);

// True also for a symbolic link that leads nowhere. Only "no such file" is false: after any other
// failure nothing is known, and that is an error.
absl::StatusOr<bool> Exists(const std::filesystem::path& path);

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_;
};

// Reads to the end, also from a pipe, through no buffer that is not wiped.
absl::StatusOr<SecretBytes> ReadAll(const Descriptor& file, const std::filesystem::path& path,
                                    size_t max_size);
absl::StatusOr<SecretBytes> ReadFile(const std::filesystem::path& path, size_t max_size);

class Folder {
 public:
  static absl::StatusOr<Folder> Open(const std::filesystem::path& path);

  // Makes missing folders durably, the last with mode 0700.
  static absl::StatusOr<Folder> Create(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  int fd() const { return fd_.get(); }

  // Makes new names durable.
  absl::Status Sync() const;

  // Removes a file. One that is not there is no error.
  absl::Status Unlink(const std::string& name) const;
  // The same for cleaning up, where a file that stays does no harm.
  void Remove(const std::string& name) const;

  // Keeps other processes away for as long as this object lives. False if one holds it now.
  absl::StatusOr<bool> TryLock() const;

  // Whether `name` is that open file now.
  absl::StatusOr<bool> Names(const std::string& name, const Descriptor& file) const;

  // The names in it, sorted.
  absl::StatusOr<std::vector<std::string>> List() const;

  // Renames a file into another folder on the same file system, or fails with AlreadyExists.
  absl::Status MoveOut(const std::string& name, const Folder& to, const std::string& to_name) const;
  // The same, but false if no rename leads from this folder to that one.
  absl::StatusOr<bool> TryMoveOut(const std::string& name, const Folder& to,
                                  const std::string& to_name) const;

 private:
  Folder(std::filesystem::path path, Descriptor fd) : path_(std::move(path)), fd_(std::move(fd)) {}

  std::filesystem::path path_;
  Descriptor fd_;
  mutable Descriptor lock_;
};

// A file that has no name until it is whole and durable, so a crash leaves nothing behind. On a
// file system without unnamed files it waits under a hidden name.
class StagedFile {
 public:
  // `folder` must outlive the file. The hidden name is random unless it is given.
  static absl::StatusOr<StagedFile> Create(const Folder& folder, std::string name, mode_t mode,
                                           std::string hidden_name = "");

  StagedFile(StagedFile&& other) noexcept;
  ~StagedFile();

  const std::string& name() const { return name_; }
  int fd() const { return fd_.get(); }
  Descriptor TakeDescriptor() { return std::move(fd_); }

  // Also starts the transfer to the disk, so that many files can then be synced at little cost.
  absl::Status Write(ByteView content);
  absl::Status Sync();

  // Gives the file its name, or fails with AlreadyExists.
  absl::Status Publish();

  // The same in place of any file of that name. After an error the name has the old file or this
  // one; failing that, this one keeps its hidden name, which the error gives.
  absl::Status PublishOver();

 private:
  friend absl::Status CheckCanWriteIn(const Folder& folder, const std::string& name);

  StagedFile(const Folder& folder, std::string name) : folder_(folder), name_(std::move(name)) {}

  absl::Status Error(std::string_view action) const;
  absl::Status ChooseHiddenName();
  absl::Status LinkAs(const std::string& name) const;

  const Folder& folder_;
  std::string name_;
  std::string hidden_name_;
  bool has_hidden_name_ = false;
  Descriptor fd_;
};

// Tries what writing `name` will take, and leaves nothing. It is for before any work is spent.
absl::Status CheckCanWriteIn(const Folder& folder, const std::string& name);

// Whole and durable, or AlreadyExists.
absl::Status WriteNewFile(const std::filesystem::path& path, ByteView content, mode_t mode);

// Whole and durable, in place of any file of that name.
absl::Status ReplaceFile(const std::filesystem::path& path, ByteView content, mode_t mode);

struct NewFile {
  std::string name;
  ByteView content;
  mode_t mode = 0600;
};

// Each is whole and durable, with shared syncs, and gets its name in order. After an error none is
// left; no file is ever replaced.
absl::Status WriteNewFiles(const Folder& folder, absl::Span<const NewFile> files);

// A staged file holds a descriptor, and a process may be allowed as few as 256.
inline constexpr size_t kMostStagedFiles = 64;

// The first part of WriteNewFiles, which stages `group_size` files at a time. It counts those that
// have their names in `published`, and neither syncs the folder nor cleans up.
absl::Status PublishNewFiles(const Folder& folder, absl::Span<const NewFile> files,
                             size_t group_size, size_t& published);

// One file as WriteNewFiles writes it.
absl::Status WriteNewFileOrNone(const std::filesystem::path& path, ByteView content, mode_t mode);

absl::Status WriteAll(int fd, const std::filesystem::path& path, ByteView content);

}  // namespace keygrove
