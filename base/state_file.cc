#include "base/state_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

bool IsNamed(const Descriptor& file, const Folder& folder, const std::string& name) {
  struct stat held = {};
  struct stat named = {};
  return fstat(file.get(), &held) == 0 &&
         fstatat(folder.fd(), name.c_str(), &named, AT_SYMLINK_NOFOLLOW) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

// A new version has this name for an instant. It follows from the old version, so the next holder
// finds one that a crash has left.
std::string SuccessorName(const struct stat& facts) {
  return absl::StrCat(".keygrove-next-", facts.st_ino);
}

}  // namespace

StateFile::StateFile(Folder folder, std::string name, Descriptor file)
    : folder_(std::move(folder)), name_(std::move(name)), file_(std::move(file)) {}

absl::StatusOr<StateFile> StateFile::Open(const fs::path& path,
                                          const std::function<void()>& on_wait) {
  // A lock belongs to one version. Whoever waited for it may find that a newer one has its name.
  for (bool has_waited = false;;) {
    if (struct stat facts = {}; stat(path.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode)) {
      return AboutFile(path, absl::InvalidArgumentError(
                                 "this is not a regular file, so its new state cannot be kept"));
    }
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    errno = error.value();
    if (error) return FileError("read", path);
    KG_ASSIGN_OR_RETURN(Folder folder, Folder::Open(real.parent_path()));
    Descriptor file(open(real.c_str(), O_RDWR | O_CLOEXEC));
    if (!file.valid()) return FileError("open for reading and writing", path);
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK && !std::exchange(has_waited, true) && on_wait) on_wait();
      if (TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX)) != 0) return FileError("lock", path);
    }
    if (!IsNamed(file, folder, real.filename())) continue;
    StateFile state(std::move(folder), real.filename(), std::move(file));
    KG_ASSIGN_OR_RETURN(const struct stat facts, state.CheckIsSoleName());
    state.folder_.Remove(SuccessorName(facts));
    return state;
  }
}

absl::StatusOr<struct stat> StateFile::CheckIsSoleName() const {
  struct stat facts = {};
  if (fstat(file_.get(), &facts) != 0) return FileError("examine", path());
  if (!IsNamed(file_, folder_, name_)) {
    return AboutFile(path(),
                     absl::FailedPreconditionError("it was moved or replaced while in use"));
  }
  if (facts.st_nlink > 1) {
    return AboutFile(path(), absl::FailedPreconditionError(absl::StrCat(
                                 "it has ", facts.st_nlink,
                                 " hard links, and the others would keep the old index; remove "
                                 "them, or use a symbolic link")));
  }
  return facts;
}

absl::StatusOr<SecretBytes> StateFile::Read(size_t max_size) const {
  lseek(file_.get(), 0, SEEK_SET);
  return ReadAll(file_, path(), max_size);
}

absl::Status StateFile::Replace(ByteView content) {
  KG_ASSIGN_OR_RETURN(struct stat facts, CheckIsSoleName());
  KG_ASSIGN_OR_RETURN(StagedFile next,
                      StagedFile::Create(folder_, name_, 0600, SuccessorName(facts)));
  // So that signing as root does not take the key from its owner.
  if (facts.st_uid != geteuid()) std::ignore = fchown(next.fd(), facts.st_uid, facts.st_gid);
  if (flock(next.fd(), LOCK_EX | LOCK_NB) != 0) return FileError("lock", path());
  KG_RETURN_IF_ERROR(next.Write(content));
  KG_RETURN_IF_ERROR(next.Sync());
  KG_RETURN_IF_ERROR(next.PublishOver());
  const Descriptor old = std::exchange(file_, next.TakeDescriptor());
  KG_RETURN_IF_ERROR(folder_.Sync());
  // Linked or moved since the check above: that name now holds a copy with the old index.
  if (fstat(old.get(), &facts) == 0 && facts.st_nlink > 0 &&
      (ftruncate(old.get(), 0) != 0 || fsync(old.get()) != 0)) {
    return FileError("empty an outdated link to", path());
  }
  return absl::OkStatus();
}

}  // namespace keygrove
