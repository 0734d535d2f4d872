// An open folder: its names, its lock, and what makes them durable.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/files/creation.h"

namespace keygrove {

class Folder {
 public:
  static absl::StatusOr<Folder> Open(const std::filesystem::path& path);

  // Makes missing folders durably, the last with mode 0700.
  static absl::StatusOr<Folder> Create(const std::filesystem::path& path,
                                       Contents contents = Contents::kSecrets);

  const std::filesystem::path& path() const { return path_; }
  int fd() const { return fd_.get(); }

  // Makes new names durable.
  absl::Status Sync() const;

  // Removes a file. One that is not there is no error.
  absl::Status Unlink(const std::string& name) const;
  // The same for cleaning up, where a file that stays does no harm.
  void Remove(const std::string& name) const;

  // Keeps other processes away for as long as this object lives. False if one holds it now.
  absl::StatusOr<bool> TryLock(const std::string& name = ".lock") const;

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

}  // namespace keygrove
