// Writing files whole or not at all.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <utility>

#include "base/files/folder.h"
#include "base/files/stamp.h"

namespace keygrove {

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
  absl::Status WriteStamped(const StampedContent& content);
  absl::Status Sync();

  // Gives the file its name, or fails with AlreadyExists.
  absl::Status Publish();

  // The same in place of any file of that name. After an error the name has the old file or this
  // one; failing that, this one keeps its hidden name, which the error gives.
  absl::Status PublishOver();

  // All the last steps: syncs the file, publishes it, and syncs its folder. If only that last one
  // fails, the file keeps its name.
  absl::Status Commit(bool replaces);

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

struct NewFile {
  std::string name;
  ByteView content;
  mode_t mode = 0600;
  StampedContent stamped = nullptr;  // Unless null, it takes the place of `content`.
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

// Whole and durable, in place of any file of that name. The hidden name is random unless it is
// given; what a crash has left under a given one is removed first.
absl::Status ReplaceFileIn(const Folder& folder, const NewFile& file,
                           const std::string& hidden_name = "");

// These two take one file by its path.
absl::Status ReplaceFile(const std::filesystem::path& path, ByteView content, mode_t mode);
absl::Status WriteNewFile(const std::filesystem::path& path, ByteView content, mode_t mode);

}  // namespace keygrove
