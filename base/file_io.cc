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

namespace {

absl::Status WriteFile(const fs::path& path, ByteView content, mode_t mode, bool replace) {
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path.parent_path()));
  KG_ASSIGN_OR_RETURN(StagedFile file, StagedFile::Create(folder, path.filename(), mode));
  KG_RETURN_IF_ERROR(file.Write(content));
  KG_RETURN_IF_ERROR(file.Sync());
  KG_RETURN_IF_ERROR(replace ? file.PublishOver() : file.Publish());
  return folder.Sync();
}

}  // namespace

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

bool PathExists(const fs::path& path) {
  struct stat facts = {};
  return lstat(path.c_str(), &facts) == 0;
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
  struct stat facts = {};
  return fstat(lock_.get(), &facts) == 0 && facts.st_nlink > 0;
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
  if (renameat2(fd(), name.c_str(), to.fd(), to_name.c_str(), RENAME_NOREPLACE) == 0) {
    return absl::OkStatus();
  }
  // NFS has no such rename. A link and an unlink could leave the file twice, so look and rename.
  if (errno == EINVAL) {
    errno = EEXIST;
    if (!PathExists(to.path() / to_name) &&
        renameat(fd(), name.c_str(), to.fd(), to_name.c_str()) == 0) {
      return absl::OkStatus();
    }
  }
  return FileError("create", to.path() / to_name);
}

absl::StatusOr<StagedFile> StagedFile::Create(const Folder& folder, std::string name, mode_t mode,
                                              std::string hidden_name) {
  StagedFile file(folder, std::move(name));
  file.hidden_name_ = std::move(hidden_name);
  static const bool kCanLinkUnnamed = access("/proc/self/fd", X_OK) == 0;
  if (kCanLinkUnnamed) {
    file.fd_ = Descriptor(openat(folder.fd(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
    if (file.fd_.valid()) return file;
    if (errno != EOPNOTSUPP && errno != EISDIR) return file.Error("create");
  }
  KG_RETURN_IF_ERROR(file.ChooseHiddenName());
  file.fd_ = Descriptor(
      openat(folder.fd(), file.hidden_name_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
  if (!file.fd_.valid()) return file.Error("create");
  file.has_hidden_name_ = true;
  return file;
}

StagedFile::StagedFile(StagedFile&& other) noexcept
    : folder_(other.folder_),
      name_(std::move(other.name_)),
      hidden_name_(std::move(other.hidden_name_)),
      has_hidden_name_(std::exchange(other.has_hidden_name_, false)),
      fd_(std::move(other.fd_)) {}

StagedFile::~StagedFile() {
  if (has_hidden_name_) folder_.Remove(hidden_name_);
}

absl::Status StagedFile::Error(std::string_view action) const {
  return FileError(action, folder_.path() / name_);
}

absl::Status StagedFile::ChooseHiddenName() {
  if (!hidden_name_.empty()) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const SecretBytes suffix, SecretBytes::Random(8));
  hidden_name_ = absl::StrCat(".keygrove-partial-", ToHex(suffix.Reveal()));
  return absl::OkStatus();
}

absl::Status StagedFile::LinkAs(const std::string& name) const {
  const std::string self = absl::StrCat("/proc/self/fd/", fd_.get());
  const int result = linkat(AT_FDCWD, self.c_str(), folder_.fd(), name.c_str(), AT_SYMLINK_FOLLOW);
  return result == 0 ? absl::OkStatus() : Error("create");
}

absl::Status StagedFile::Write(ByteView content) {
  KG_RETURN_IF_ERROR(WriteAll(fd_.get(), folder_.path() / name_, content));
  sync_file_range(fd_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  return absl::OkStatus();
}

absl::Status StagedFile::Sync() { return fsync(fd_.get()) == 0 ? absl::OkStatus() : Error("sync"); }

absl::Status StagedFile::Publish() {
  if (!has_hidden_name_) return LinkAs(name_);
  const int dir = folder_.fd();
  if (renameat2(dir, hidden_name_.c_str(), dir, name_.c_str(), RENAME_NOREPLACE) != 0) {
    // NFS has hard links, but no such rename.
    if (errno != EINVAL || linkat(dir, hidden_name_.c_str(), dir, name_.c_str(), 0) != 0) {
      return Error("create");
    }
    folder_.Remove(hidden_name_);
  }
  has_hidden_name_ = false;
  return absl::OkStatus();
}

absl::Status StagedFile::PublishOver() {
  // Only a rename replaces atomically, and it needs a name to start from.
  if (!has_hidden_name_) {
    KG_RETURN_IF_ERROR(ChooseHiddenName());
    KG_RETURN_IF_ERROR(LinkAs(hidden_name_));
    has_hidden_name_ = true;
  }
  if (renameat(folder_.fd(), hidden_name_.c_str(), folder_.fd(), name_.c_str()) != 0) {
    return Error("replace");
  }
  has_hidden_name_ = false;
  return absl::OkStatus();
}

absl::Status WriteNewFile(const fs::path& path, ByteView content, mode_t mode) {
  return WriteFile(path, content, mode, /*replace=*/false);
}

absl::Status ReplaceFile(const fs::path& path, ByteView content, mode_t mode) {
  return WriteFile(path, content, mode, /*replace=*/true);
}

absl::Status WriteNewFiles(const Folder& folder, absl::Span<const NewFile> files) {
  // A staged file holds a descriptor, and a process may be allowed as few as 1,024.
  constexpr size_t kFilesPerGroup = 256;
  size_t published = 0;
  const auto write_group = [&](absl::Span<const NewFile> group) -> absl::Status {
    std::vector<StagedFile> staged;
    for (const NewFile& each : group) {
      KG_ASSIGN_OR_RETURN(StagedFile file, StagedFile::Create(folder, each.name, each.mode));
      KG_RETURN_IF_ERROR(staged.emplace_back(std::move(file)).Write(each.content));
    }
    for (StagedFile& file : staged) KG_RETURN_IF_ERROR(file.Sync());
    for (StagedFile& file : staged) {
      KG_RETURN_IF_ERROR(file.Publish());
      ++published;
    }
    return absl::OkStatus();
  };
  absl::Status status;
  while (status.ok() && published < files.size()) {
    status = write_group(files.subspan(published, kFilesPerGroup));
  }
  if (status.ok()) status = folder.Sync();
  while (!status.ok() && published > 0) folder.Remove(files[--published].name);
  return status;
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
