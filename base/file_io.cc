#include "base/file_io.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace keygrove {

namespace fs = std::filesystem;

std::string Shown(const fs::path& path) { return absl::Utf8SafeCHexEscape(path.native()); }

absl::Status FileError(std::string_view action, const fs::path& path) {
  const int error = errno;
  const std::string message = absl::StrCat("cannot ", action, " ", Shown(path), ": ",
                                           std::generic_category().message(error));
  switch (error) {
    case EEXIST:
      return absl::AlreadyExistsError(message);
    case EACCES:
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOENT:
    case ENOTDIR:
    case EPERM:
    case EROFS:
      return absl::InvalidArgumentError(message);
    default:
      return absl::UnavailableError(message);
  }
}

absl::Status AboutFile(const fs::path& path, const absl::Status& status) {
  return {status.code(), absl::StrCat(Shown(path), ": ", status.message())};
}

absl::StatusOr<bool> Exists(const fs::path& path) {
  struct stat facts = {};
  if (lstat(path.c_str(), &facts) == 0) return true;
  if (errno == ENOENT) return false;
  return FileError("examine", path);
}

Descriptor::~Descriptor() {
  if (valid()) close(fd_);
}

absl::StatusOr<SecretBytes> ReadAll(const Descriptor& file, const fs::path& path, size_t max_size) {
  SecretBytes buffer(std::min<size_t>(max_size + 1, 8192));
  size_t size = 0;
  while (size <= max_size) {
    if (size == buffer.size()) {
      SecretBytes larger(std::min(max_size + 1, 4 * size));
      std::ranges::copy(buffer.Reveal(), larger.RevealMutable().begin());
      buffer = std::move(larger);
    }
    const ssize_t got =
        read(file.get(), buffer.RevealMutable().data() + size, buffer.size() - size);
    if (got == 0) return SecretBytes(buffer.Reveal().first(size));
    if (got < 0 && errno != EINTR) return FileError("read", path);
    size += std::max<ssize_t>(got, 0);
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Shown(path), " is too large: the limit is ", max_size, " bytes"));
}

absl::StatusOr<SecretBytes> ReadFile(const fs::path& path, size_t max_size) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return FileError("read", path);
  return ReadAll(file, path, max_size);
}

absl::StatusOr<Folder> Folder::Open(const fs::path& path) {
  Descriptor fd(open(path.empty() ? "." : path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!fd.valid()) return FileError("open the folder", path);
  return Folder(path, std::move(fd));
}

absl::StatusOr<Folder> Folder::Create(const fs::path& path) {
  const fs::path target = path.has_filename() ? path : path.parent_path();
  fs::path prefix;
  for (const fs::path& part : target) {
    prefix /= part;
    if (mkdir(prefix.c_str(), prefix == target ? 0700 : 0777) == 0) {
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
absl::StatusOr<bool> Folder::TryLock() const {
  constexpr char kName[] = ".lock";
  lock_ = Descriptor(openat(fd(), kName, O_CREAT | O_RDWR | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!lock_.valid()) return FileError("create", path_ / kName);
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return false;
    return FileError("lock", path_ / kName);
  }
  // Its holder may have removed it since it was opened.
  return Names(kName, lock_);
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
  errno = error.value();
  if (error) return FileError("list the folder", path_);
  std::ranges::sort(names);
  return names;
}

absl::Status Folder::MoveOut(const std::string& name, const Folder& to,
                             const std::string& to_name) const {
  KG_ASSIGN_OR_RETURN(const bool has_moved, TryMoveOut(name, to, to_name));
  errno = EXDEV;
  return has_moved ? absl::OkStatus() : FileError("create", to.path() / to_name);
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

absl::Status WriteAll(int fd, const fs::path& path, ByteView content) {
  while (!content.empty()) {
    const ssize_t written = write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR) return FileError("write", path);
    content.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return absl::OkStatus();
}

}  // namespace keygrove
