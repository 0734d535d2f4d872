#include "base/files/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/status_macros.h"

namespace keygrove {

namespace fs = std::filesystem;

absl::StatusOr<Folder> Folder::Open(const fs::path& path) {
  Descriptor fd = OpenAt(AT_FDCWD, path.empty() ? "." : path.c_str(), O_RDONLY | O_DIRECTORY);
  if (!fd.valid()) return FileError("open the folder", path);
  return Folder(path, std::move(fd));
}

absl::StatusOr<Folder> Folder::Create(const fs::path& path, Contents contents) {
  const fs::path target = path.has_filename() ? path : path.parent_path();
  fs::path prefix;
  for (const fs::path& part : target) {
    prefix /= part;
    if (MakeFolder(prefix, prefix == target ? 0700 : 0777, contents) == 0) {
      const absl::StatusOr<Folder> parent = Open(prefix.parent_path());
      if (absl::Status status = parent.ok() ? parent->Sync() : parent.status(); !status.ok()) {
        rmdir(prefix.c_str());  // Or the next run would take it for durable.
        return status;
      }
    } else if (errno != EEXIST) {
      return FileError("create the folder", prefix);
    }
  }
  return Open(path);
}

absl::Status Folder::Sync() const {
  return fsync(fd()) == 0 ? absl::OkStatus() : FileError("sync the folder", path_);
}

absl::Status Folder::Unlink(const std::string& name) const {
  if (unlinkat(fd(), name.c_str(), 0) == 0 || errno == ENOENT) return absl::OkStatus();
  return FileError("remove", path_ / name);
}

void Folder::Remove(const std::string& name) const { Unlink(name).IgnoreError(); }

// On a file of its own, because NFS cannot lock a folder.
absl::StatusOr<bool> Folder::TryLock(const std::string& name) const {
  lock_ = CreateAt(fd(), name, O_CREAT | O_RDWR | O_NOFOLLOW, 0600, Contents::kNoSecrets);
  if (!lock_.valid()) return FileError("create", path_ / name);
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return false;
    return FileError("lock", path_ / name);
  }
  // Its holder may have removed it since it was opened.
  return Names(name, lock_);
}

// NFS and FUSE keep a removed file under a hidden name while it is open, so its count of links
// does not tell.
absl::StatusOr<bool> Folder::Names(const std::string& name, const Descriptor& file) const {
  struct stat held = {};
  struct stat named = {};
  if (fstatat(fd(), name.c_str(), &named, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT)
    return false;
  if (named.st_mode == 0 || fstat(file.get(), &held) != 0)
    return FileError("examine", path_ / name);
  return held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

absl::StatusOr<std::vector<std::string>> Folder::List() const {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path_.empty() ? "." : path_, error), end;
       !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return FileError("list the folder", path_, error.value());
  std::ranges::sort(names);
  return names;
}

absl::Status Folder::MoveOut(const std::string& name, const Folder& to,
                             const std::string& to_name) const {
  KG_ASSIGN_OR_RETURN(const bool has_moved, TryMoveOut(name, to, to_name));
  return has_moved ? absl::OkStatus() : FileError("create", to.path() / to_name, EXDEV);
}

absl::StatusOr<bool> Folder::TryMoveOut(const std::string& name, const Folder& to,
                                        const std::string& to_name) const {
  if (renameat2(fd(), name.c_str(), to.fd(), to_name.c_str(), RENAME_NOREPLACE) == 0) return true;
  // NFS has no such rename. A link and an unlink could leave the file twice, so look and rename.
  if (errno == EINVAL) {
    KG_ASSIGN_OR_RETURN(const bool is_taken, Exists(to.path() / to_name));
    errno = EEXIST;
    if (!is_taken && renameat(fd(), name.c_str(), to.fd(), to_name.c_str()) == 0) return true;
  }
  if (errno == EXDEV) return false;
  return FileError("create", to.path() / to_name);
}

}  // namespace keygrove
