#include "base/files/state_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/crypto/sha256.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

// A new version has this name for an instant, so the next holder finds one that a crash has left.
std::string SuccessorName(const std::string& name) {
  return absl::StrCat(".keygrove-next-", Sha256Hex(AsBytes(name)).substr(0, 16));
}

// For a file that is missing. Its successor is never put in place unasked: the file may have been
// moved, and have gone on from there.
absl::Status CheckHasNoSuccessor(const fs::path& path) {
  const fs::path successor = path.parent_path() / SuccessorName(path.filename());
  KG_ASSIGN_OR_RETURN(const bool is_there, Exists(successor));
  if (!is_there) return absl::OkStatus();
  return AboutFile(path, absl::FailedPreconditionError(absl::StrCat(
                             "it is missing, but an interrupted update left its newest version as ",
                             Shown(successor),
                             "; unless it was moved on purpose, rename that file to this name")));
}

// NFS locks only a file that is open for writing, but reading or removing one needs no such right.
int ModeToLock(const fs::path& path) { return access(path.c_str(), W_OK) == 0 ? O_RDWR : O_RDONLY; }

// So that signing as root does not take a key from its owner, nor any change from its group. A file
// that everyone may read has not had its mode chosen, and becomes private.
void KeepAccess(const struct stat& old, int next) {
  if (geteuid() == 0 || old.st_uid != geteuid()) std::ignore = fchown(next, old.st_uid, old.st_gid);
  const bool is_for_group = (old.st_mode & S_IRWXG) != 0 && (old.st_mode & S_IRWXO) == 0;
  if (is_for_group && fchown(next, -1, old.st_gid) == 0) fchmod(next, 0600 | (old.st_mode & 0060));
}

}  // namespace

StateFile::StateFile(Folder folder, std::string name, Descriptor file)
    : folder_(std::move(folder)), name_(std::move(name)), file_(std::move(file)) {}

absl::StatusOr<bool> StateFile::IsThere(const fs::path& path) {
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
  if (!exists) KG_RETURN_IF_ERROR(CheckHasNoSuccessor(path));
  return exists;
}

absl::Status StateFile::CheckIsRegular(const fs::path& path) {
  struct stat facts = {};
  if (stat(path.c_str(), &facts) != 0) {
    absl::Status failure = FileError("read", path);
    KG_RETURN_IF_ERROR(IsThere(path).status());
    return failure;
  }
  if (S_ISREG(facts.st_mode)) return absl::OkStatus();
  return AboutFile(path, absl::InvalidArgumentError(
                             "this is not a regular file, so its new state cannot be kept"));
}

absl::StatusOr<SecretBytes> StateFile::Peek(const fs::path& path, size_t max_size) {
  while (true) {
    const Descriptor file = OpenAt(AT_FDCWD, path.c_str(), O_RDONLY);
    if (!file.valid()) return FileError("read", path);
    KG_ASSIGN_OR_RETURN(SecretBytes content, ReadAll(file, path, max_size));
    // A version that has lost its name meanwhile may have been erased under the reader.
    struct stat read = {};
    struct stat named = {};
    if (fstat(file.get(), &read) != 0) return FileError("examine", path);
    if (!S_ISREG(read.st_mode)) return content;
    if (stat(path.c_str(), &named) != 0) return FileError("examine", path);
    if (read.st_ino == named.st_ino) return content;
  }
}

absl::StatusOr<StateFile> StateFile::Open(const fs::path& path, const OnWait& on_wait) {
  return Claim(Lock(path, on_wait, O_RDWR));
}

absl::StatusOr<StateFile> StateFile::OpenToRemove(const fs::path& path, const OnWait& on_wait) {
  return Claim(Lock(path, on_wait, ModeToLock(path)));
}

absl::StatusOr<StateFile> StateFile::Hold(const fs::path& path) {
  return Lock(path, nullptr, ModeToLock(path));
}

absl::StatusOr<StateFile> StateFile::Lock(const fs::path& path, const OnWait& on_wait, int mode) {
  // A lock belongs to one version. Whoever waited for it may find that a newer one has its name.
  for (bool has_waited = false;;) {
    KG_RETURN_IF_ERROR(CheckIsRegular(path));
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    if (error) return FileError("read", path, error.value());
    KG_ASSIGN_OR_RETURN(Folder folder, Folder::Open(real.parent_path()));
    Descriptor file = OpenAt(AT_FDCWD, real.c_str(), mode);
    if (!file.valid())
      return FileError(mode == O_RDWR ? "open for reading and writing" : "read", path);
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) return FileError("lock", path);
      if (!std::exchange(has_waited, true) && on_wait) KG_RETURN_IF_ERROR(on_wait());
      if (TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX)) != 0) return FileError("lock", path);
    }
    KG_ASSIGN_OR_RETURN(const bool is_current, folder.Names(real.filename(), file));
    if (is_current) return StateFile(std::move(folder), real.filename(), std::move(file));
  }
}

absl::StatusOr<StateFile> StateFile::Claim(absl::StatusOr<StateFile> locked) {
  KG_ASSIGN_OR_RETURN(StateFile state, std::move(locked));
  KG_ASSIGN_OR_RETURN(const struct stat facts, state.CheckIsSoleName());
  state.folder_.Remove(SuccessorName(state.name_));
  state.folder_.Remove(absl::StrCat(".keygrove-next-", facts.st_ino));  // As version 1 named it.
  return state;
}

absl::StatusOr<struct stat> StateFile::CheckIsSoleName() const {
  KG_ASSIGN_OR_RETURN(const bool is_current, folder_.Names(name_, file_));
  if (!is_current) {
    return AboutFile(path(),
                     absl::FailedPreconditionError("it was moved or replaced while in use"));
  }
  // NFS and FUSE cache the count of links. This refreshes it, on kernels that have the call.
  struct statx fresh = {};
  statx(file_.get(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_NLINK, &fresh);
  struct stat facts = {};
  if (fstat(file_.get(), &facts) != 0) return FileError("examine", path());
  if (facts.st_nlink > 1) {
    return AboutFile(path(), absl::FailedPreconditionError(absl::StrCat(
                                 "it has ", facts.st_nlink,
                                 " hard links, and the others would keep an old copy; remove "
                                 "them, or use a symbolic link")));
  }
  return facts;
}

absl::StatusOr<SecretBytes> StateFile::Read(size_t max_size) const {
  if (lseek(file_.get(), 0, SEEK_SET) != 0) return FileError("read", path());
  return ReadAll(file_, path(), max_size);
}

absl::Status StateFile::Replace(ByteView content, OldVersion old) {
  return ReplaceStamped([&](std::string_view) { return SecretBytes(content); }, old);
}

absl::Status StateFile::ReplaceStamped(const StampedContent& content, OldVersion old) {
  KG_ASSIGN_OR_RETURN(struct stat facts, CheckIsSoleName());
  KG_ASSIGN_OR_RETURN(StagedFile next,
                      StagedFile::Create(folder_, name_, 0600, SuccessorName(name_)));
  KeepAccess(facts, next.fd());
  if (flock(next.fd(), LOCK_EX | LOCK_NB) != 0) return FileError("lock", path());
  KG_RETURN_IF_ERROR(next.WriteStamped(content));
  KG_RETURN_IF_ERROR(next.Sync());
  KG_RETURN_IF_ERROR(next.PublishOver());
  const Descriptor previous = std::exchange(file_, next.TakeDescriptor());
  KG_RETURN_IF_ERROR(folder_.Sync());
  if (old == OldVersion::kErased) KG_RETURN_IF_ERROR(Erase(previous));
  // Linked or moved since the check above: that name now holds a copy with the old index.
  if (fstat(previous.get(), &facts) != 0) return FileError("examine", path());
  if (facts.st_nlink > 0 && (ftruncate(previous.get(), 0) != 0 || fsync(previous.get()) != 0)) {
    return FileError("empty an outdated link to", path());
  }
  return absl::OkStatus();
}

absl::Status StateFile::Erase(const Descriptor& old) const {
  constexpr std::string_view kAction = "overwrite the old version of";
  const off_t size = lseek(old.get(), 0, SEEK_END);
  if (size < 0 || lseek(old.get(), 0, SEEK_SET) != 0) return FileError(kAction, path());
  KG_RETURN_IF_ERROR(WriteAll(old.get(), path(), Bytes(size)));
  return fsync(old.get()) == 0 ? absl::OkStatus() : FileError(kAction, path());
}

absl::Status StateFile::Remove(OldVersion old) {
  KG_RETURN_IF_ERROR(CheckIsSoleName().status());
  KG_RETURN_IF_ERROR(folder_.Unlink(name_));
  KG_RETURN_IF_ERROR(folder_.Sync());
  return old == OldVersion::kErased ? Erase(file_) : absl::OkStatus();
}

absl::Status StateFile::Rename(const std::string& name) {
  KG_RETURN_IF_ERROR(CheckIsSoleName().status());
  KG_RETURN_IF_ERROR(folder_.MoveOut(name_, folder_, name));
  name_ = name;
  return folder_.Sync();
}

}  // namespace keygrove
