#include "fleet/manifest/ownership.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/cause.h"
#include "base/files/staged_file.h"
#include "base/files/stamp.h"
#include "base/status_macros.h"
#include "fleet/devices/random_access_file.h"
#include "fleet/manifest/sharing.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

// Not hidden, since `cp -r keys/*` would then make a copy that passes for an earlier release's.
constexpr char kOwnerFile[] = "owner.json";
constexpr char kNextOwnerFile[] = ".owner.json.next";
constexpr char kOwnerLock[] = ".owner.lock";

// A reader makes no file, as the folder may be an auditor's read-only copy.
absl::StatusOr<Descriptor> LockOwnerFile(const fs::path& fleet, bool to_write) {
  const fs::path path = fleet / kOwnerLock;
  Descriptor lock;
  if (to_write) {
    KG_ASSIGN_OR_RETURN(const Folder top, Folder::Open(fleet));
    KG_ASSIGN_OR_RETURN(const GroupAccess access, GroupAccess::In(top));
    lock = CreateAt(AT_FDCWD, path, O_NOFOLLOW | O_CREAT | O_RDWR, 0666, Contents::kNoSecrets);
    if (!lock.valid()) return FileError("lock", path);
  } else {
    lock = OpenAt(AT_FDCWD, path.c_str(), O_NOFOLLOW | O_RDONLY);
    if (!lock.valid() && errno == ENOENT) return lock;
  }
  if (!lock.valid() || TEMP_FAILURE_RETRY(flock(lock.get(), to_write ? LOCK_EX : LOCK_SH)) != 0) {
    return FileError("lock", path);
  }
  return lock;
}

}  // namespace

bool IsOwnershipFile(const fs::path& name) {
  return name == kOwnerLock ||
         (name.parent_path() == kKeysFolder &&
          (name.filename() == kOwnerFile || name.filename() == kNextOwnerFile));
}

absl::StatusOr<Ownership> Ownership::Hold(const fs::path& fleet, Writes writes) {
  KG_ASSIGN_OR_RETURN(Descriptor lock, LockOwnerFile(fleet, writes != Writes::kNothing));
  KG_ASSIGN_OR_RETURN(AccountLog log, AccountLog::Open(fleet, writes == Writes::kFleetAndLog));
  Ownership held(fleet, std::move(lock), std::move(log));
  KG_RETURN_IF_ERROR(held.ReadOwnerFile());
  return held;
}

absl::Status Ownership::ReadOwnerFile() {
  const fs::path path = fleet_ / kKeysFolder / kOwnerFile;
  KG_ASSIGN_OR_RETURN(const auto file, RandomAccessFile::Open(path));
  has_owner_file_ = file.has_value();
  if (!file.has_value()) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(stamp_, StampOf(file->fd(), path));
  KG_ASSIGN_OR_RETURN(const Bytes text, file->Read(0, kLongestPosition));
  const absl::StatusOr<FleetPosition> read =
      FleetPosition::Parse(absl::StripSuffix(AsText(text), "\n"));
  if (read.ok()) owner_ = *read;
  if (owner_.has_value() || absl::IsDataLoss(read.status())) return absl::OkStatus();
  return AboutFile(path, read.status());
}

absl::Status Ownership::CheckIsOriginal() const {
  const auto refusal = [&](std::string_view why) {
    return WithCause(AboutFile(fleet_, absl::FailedPreconditionError(absl::StrCat(
                                           why, ", so a key could be handed out twice"))),
                     Cause::kFleetIsCopy, Shown(fleet_));
  };
  if (has_owner_file_ && !owner_.has_value()) return refusal("its keys/owner.json is damaged");
  if (owner_.has_value() && owner_->stamp != stamp_) {
    return refusal("this fleet is a copy, or was restored from one");
  }
  for (const std::optional<FleetPosition>* known : {&owner_, &log_.last()}) {
    if (!known->has_value()) continue;
    KG_ASSIGN_OR_RETURN(const std::string missing, (*known)->MissingFrom(fleet_));
    if (!missing.empty()) return refusal("this fleet is an older copy, which lacks " + missing);
  }
  return absl::OkStatus();
}

absl::Status Ownership::Store(FleetPosition position) {
  KG_ASSIGN_OR_RETURN(const Folder keys, CreateFleetFolder(fleet_ / kKeysFolder));
  KG_RETURN_IF_ERROR(keys.Unlink(kNextOwnerFile));
  KG_ASSIGN_OR_RETURN(const GroupAccess access, GroupAccess::In(keys));
  KG_ASSIGN_OR_RETURN(StagedFile file,
                      StagedFile::Create(keys, kOwnerFile, access.FileMode(0644), kNextOwnerFile));
  KG_ASSIGN_OR_RETURN(position.stamp, StampOf(file.fd(), keys.path() / kOwnerFile));
  KG_RETURN_IF_ERROR(file.Write(AsBytes(position.ToLine())));
  KG_RETURN_IF_ERROR(file.Commit(/*replaces=*/true));
  return log_.is_writable() ? log_.Append(std::move(position)) : absl::OkStatus();
}

absl::StatusOr<bool> Ownership::Check(const fs::path& fleet) {
  KG_ASSIGN_OR_RETURN(const Ownership held, Hold(fleet, Writes::kNothing));
  KG_RETURN_IF_ERROR(held.CheckIsOriginal());
  return held.has_owner_file_;
}

absl::Status Ownership::NoteManifest(const fs::path& fleet, uint64_t manifest_bytes) {
  KG_ASSIGN_OR_RETURN(const std::string folder_stamp, StampOf(fleet));
  // Where there are stamps, the account needs to remember only takes.
  KG_ASSIGN_OR_RETURN(Ownership held,
                      Hold(fleet, folder_stamp.empty() ? Writes::kFleetAndLog : Writes::kFleet));
  KG_RETURN_IF_ERROR(held.CheckIsOriginal());
  if (held.owner_.has_value() && held.owner_->manifest_bytes == manifest_bytes) {
    return absl::OkStatus();
  }
  FleetPosition position = held.owner_.value_or(held.log_.last().value_or(FleetPosition()));
  position.manifest_bytes = manifest_bytes;
  return held.Store(std::move(position));
}

absl::Status Ownership::NoteTake(const fs::path& fleet, uint64_t manifest_bytes,
                                 const FleetKey& key, const TakeRecord& take) {
  KG_ASSIGN_OR_RETURN(const std::string folder_stamp, StampOf(fleet));
  KG_ASSIGN_OR_RETURN(Ownership held, Hold(fleet, Writes::kFleetAndLog));
  KG_RETURN_IF_ERROR(held.CheckIsOriginal());
  if (folder_stamp.empty() && !held.log_.is_writable()) {
    return AboutFile(
        fleet, absl::FailedPreconditionError(
                   "its file system cannot tell it from a copy, and this account has no folder in "
                   "which to remember its takes; name one that lasts in KEYGROVE_STATE_DIR"));
  }
  // A run may have sealed more since the caller looked.
  if (held.owner_.has_value())
    manifest_bytes = std::max(manifest_bytes, held.owner_->manifest_bytes);
  return held.Store({"", manifest_bytes, key, take});
}

absl::StatusOr<std::vector<FleetPosition>> Ownership::KnownPositions(const fs::path& fleet) {
  KG_ASSIGN_OR_RETURN(const Ownership held, Hold(fleet, Writes::kNothing));
  KG_ASSIGN_OR_RETURN(std::vector<FleetPosition> known, held.log_.ReadAllPositions());
  if (held.owner_.has_value()) known.push_back(*held.owner_);
  return known;
}

absl::Status Ownership::Claim(const fs::path& fleet, const FleetPosition& position) {
  KG_ASSIGN_OR_RETURN(Ownership held, Hold(fleet, Writes::kFleetAndLog));
  return held.Store(position);
}

}  // namespace keygrove
