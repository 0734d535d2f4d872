#include "fleet/manifest/sharing.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/status_macros.h"
#include "fleet/manifest/manifest.h"

namespace keygrove {
namespace {

constexpr mode_t kSharedFolderMode = S_ISGID | S_IRWXU | S_IRWXG;
constexpr mode_t kSharingUmask = S_IRWXO;

std::mutex& UmaskMutex() {
  static std::mutex mutex;
  return mutex;
}

// There is no call that only reads it.
mode_t PresentUmask() {
  const std::scoped_lock lock(UmaskMutex());
  const mode_t present = umask(S_IRWXG | S_IRWXO);
  umask(present);
  return present;
}

absl::StatusOr<mode_t> ModeOfFolder(const Folder& folder) {
  struct stat facts = {};
  if (fstat(folder.fd(), &facts) != 0) return FileError("examine", folder.path());
  return facts.st_mode;
}

}  // namespace

absl::StatusOr<Folder> CreateFleetTop(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const bool was_there, Exists(path));
  KG_ASSIGN_OR_RETURN(Folder top, Folder::Create(path));
  KG_ASSIGN_OR_RETURN(const mode_t mode, ModeOfFolder(top));
  KG_ASSIGN_OR_RETURN(const bool is_shared, IsShared(top));
  if (is_shared || (mode & S_ISGID) == 0 || PresentUmask() != kSharingUmask) return top;
  KG_ASSIGN_OR_RETURN(const bool is_a_fleet, Exists(path / kManifestFile));
  // Whoever has made the folder beforehand may have closed it to the group on purpose.
  if (is_a_fleet || (was_there && (mode & S_IRWXG) != S_IRWXG)) return top;
  if (fchmod(top.fd(), kSharedFolderMode) != 0) return FileError("set the mode 2770 of", path);
  // The kernel drops the bit, and tells no error, for a user outside the group.
  KG_ASSIGN_OR_RETURN(const bool has_worked, IsShared(top));
  if (has_worked) return top;
  return AboutFile(path,
                   absl::FailedPreconditionError(
                       "it cannot be shared, since this user is not in its group; remove it"));
}

absl::StatusOr<bool> IsShared(const Folder& folder) {
  KG_ASSIGN_OR_RETURN(const mode_t mode, ModeOfFolder(folder));
  return (mode & (kSharedFolderMode | S_IRWXO)) == kSharedFolderMode;
}

absl::StatusOr<GroupAccess> GroupAccess::In(const Folder& folder) {
  KG_ASSIGN_OR_RETURN(const bool is_shared, IsShared(folder));
  GroupAccess access;
  if (is_shared) {
    access.lock_ = std::unique_lock(UmaskMutex());
    access.earlier_umask_ = umask(kSharingUmask);
  }
  return access;
}

GroupAccess::~GroupAccess() {
  if (lock_.owns_lock()) umask(earlier_umask_);
}

absl::StatusOr<Folder> CreateFleetFolder(const std::filesystem::path& path, Contents contents) {
  KG_ASSIGN_OR_RETURN(const Folder parent, Folder::Open(path.parent_path()));
  KG_ASSIGN_OR_RETURN(const bool is_shared, IsShared(parent));
  if (!is_shared) return Folder::Create(path, contents);
  {
    KG_ASSIGN_OR_RETURN(const GroupAccess access, GroupAccess::In(parent));
    if (MakeFolder(path, kSharedFolderMode, contents) != 0 && errno != EEXIST) {
      return FileError("create the folder", path);
    }
  }
  // Also if it was there: another station may have made it, and died before this.
  KG_RETURN_IF_ERROR(parent.Sync());
  return Folder::Open(path);
}

absl::StatusOr<bool> TryLockFleet(const Folder& fleet) {
  constexpr char kRunLock[] = ".lock";
  KG_ASSIGN_OR_RETURN(const GroupAccess access, GroupAccess::In(fleet));
  const Descriptor file = CreateAt(fleet.fd(), kRunLock, O_CREAT | O_RDWR | O_NOFOLLOW,
                                   access.FileMode(0600), Contents::kNoSecrets);
  if (!file.valid()) return FileError("create", fleet.path() / kRunLock);
  return fleet.TryLock(kRunLock);
}

absl::StatusOr<LineAppender> OpenFleetLines(const Folder& fleet, const std::string& name,
                                            uint64_t size) {
  KG_ASSIGN_OR_RETURN(const GroupAccess access, GroupAccess::In(fleet));
  return LineAppender::Open(fleet.path() / name, size, access.FileMode(0644));
}

absl::Status ReplaceFleetFile(const Folder& folder, NewFile file, const std::string& hidden_name) {
  KG_ASSIGN_OR_RETURN(const GroupAccess access, GroupAccess::In(folder));
  file.mode = access.FileMode(file.mode);
  return ReplaceFileIn(folder, file, hidden_name);
}

// With the right to write, which NFS asks of whoever locks a file.
absl::Status GiveToGroup(const Folder& folder, const std::string& name) {
  const Descriptor file = OpenAt(folder.fd(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (file.valid() && fchmod(file.get(), 0660) == 0) return absl::OkStatus();
  return FileError("give its group", folder.path() / name);
}

}  // namespace keygrove
