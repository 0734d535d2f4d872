#include "keys/file_io.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "schemes/status_macros.h"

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
      KG_ASSIGN_OR_RETURN(const Folder parent, Open(prefix.parent_path()));
      KG_RETURN_IF_ERROR(parent.Sync());
    } else if (errno != EEXIST) {
      return FileError("create the folder", prefix);
    }
  }
  return Open(path);
}

absl::Status Folder::Sync() const {
  return fsync(fd()) == 0 ? absl::OkStatus() : FileError("sync the folder", path_);
}

void Folder::Remove(const std::string& name) const { unlinkat(fd(), name.c_str(), 0); }

absl::StatusOr<StagedFile> StagedFile::Create(const Folder& folder, std::string name, mode_t mode) {
  StagedFile file(folder, std::move(name));
  static const bool kCanLinkUnnamed = access("/proc/self/fd", X_OK) == 0;
  if (kCanLinkUnnamed) {
    file.fd_ = Descriptor(openat(folder.fd(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
    if (file.fd_.valid()) return file;
    if (errno != EOPNOTSUPP && errno != EISDIR) return file.Error("create");
  }
  KG_ASSIGN_OR_RETURN(const SecretBytes suffix, SecretBytes::Random(8));
  std::string hidden = absl::StrCat(".keygrove-partial-", ToHex(suffix.Reveal()));
  file.fd_ = Descriptor(
      openat(folder.fd(), hidden.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
  if (!file.fd_.valid()) return file.Error("create");
  file.hidden_name_ = std::move(hidden);
  return file;
}

StagedFile::StagedFile(StagedFile&& other) noexcept
    : folder_(other.folder_),
      name_(std::move(other.name_)),
      hidden_name_(std::exchange(other.hidden_name_, {})),
      fd_(std::move(other.fd_)) {}

StagedFile::~StagedFile() {
  if (!hidden_name_.empty()) folder_.Remove(hidden_name_);
}

absl::Status StagedFile::Error(std::string_view action) const {
  return FileError(action, folder_.path() / name_);
}

absl::Status StagedFile::Write(ByteView content) {
  while (!content.empty()) {
    const ssize_t written = write(fd_.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) return Error("write");
    content.remove_prefix(std::max<ssize_t>(written, 0));
  }
  sync_file_range(fd_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  return absl::OkStatus();
}

absl::Status StagedFile::Sync() { return fsync(fd_.get()) == 0 ? absl::OkStatus() : Error("sync"); }

absl::Status StagedFile::Publish() {
  const int dir = folder_.fd();
  if (hidden_name_.empty()) {
    const std::string self = absl::StrCat("/proc/self/fd/", fd_.get());
    if (linkat(AT_FDCWD, self.c_str(), dir, name_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      return Error("create");
    }
    return absl::OkStatus();
  }
  if (renameat2(dir, hidden_name_.c_str(), dir, name_.c_str(), RENAME_NOREPLACE) != 0) {
    // NFS has hard links, but no such rename.
    if (errno != EINVAL || linkat(dir, hidden_name_.c_str(), dir, name_.c_str(), 0) != 0) {
      return Error("create");
    }
    folder_.Remove(hidden_name_);
  }
  hidden_name_.clear();
  return absl::OkStatus();
}

}  // namespace keygrove
