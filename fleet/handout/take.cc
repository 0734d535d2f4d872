#include "fleet/handout/take.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/crypto/sha256.h"
#include "base/files/staged_file.h"
#include "base/files/stamp.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "fleet/devices/device.h"
#include "fleet/devices/refusal.h"
#include "fleet/handout/find_device.h"
#include "fleet/handout/own_recipients.h"
#include "fleet/manifest/ownership.h"
#include "fleet/manifest/retirement.h"
#include "fleet/manifest/sharing.h"
#include "fleet/manifest/take_record.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

std::string ThisHost() {
  std::array<char, HOST_NAME_MAX + 1> name = {};
  gethostname(name.data(), name.size() - 1);
  return absl::CHexEscape(name.data());
}

std::string ThisUser() {
  std::array<char, 4096> texts = {};
  passwd entry = {};
  passwd* found = nullptr;
  getpwuid_r(geteuid(), &entry, texts.data(), texts.size(), &found);
  return found == nullptr ? absl::StrCat(geteuid()) : absl::CHexEscape(entry.pw_name);
}

std::string AsRecorded(const fs::path& path) {
  return IsUtf8(path.native()) ? Shown(path) : absl::CHexEscape(path.native());
}

std::string HiddenCopyName(const TakeRecord& record) { return ".keygrove-taking-" + record.copy; }

class Taker {
 public:
  Taker(const TakeOptions& options, const ManifestSeal& seal, const ManifestEntry& entry,
        Folder target)
      : options_(options),
        seal_(seal),
        entry_(entry),
        key_path_(options.folder / entry.KeyFile()),
        records_(options.folder, entry),
        target_(std::move(target)),
        out_(target_.path() / options.out.filename()) {}

  absl::Status Run() {
    absl::StatusOr<StateFile> key = StateFile::OpenToRemove(key_path_, [&] {
      options_.notify("waiting for another station");
      return absl::OkStatus();
    });
    KG_RETURN_IF_ERROR(CheckIsNotRetired());
    if (!key.ok()) {
      KG_ASSIGN_OR_RETURN(const bool is_there, Exists(key_path_));
      return is_there ? key.status() : FinishWithoutKey();
    }
    KG_ASSIGN_OR_RETURN(const std::optional<TakeRecord> earlier, records_.Read());
    if (earlier.has_value() && earlier->is_final) {
      return DeviceRefusal(
          entry_.device_id, reason::kAlreadyTaken,
          absl::StrCat(WasTaken(*earlier), "; ", Shown(key_path_),
                       " is a second copy, as from a backup, and must be deleted"));
    }
    KG_ASSIGN_OR_RETURN(const SecretBytes content, key->Read(kMaxSealedFileSize));
    KG_RETURN_IF_ERROR(CheckMayMove(content.Reveal()));
    KG_RETURN_IF_ERROR(Ownership::Check(options_.folder).status());
    if (earlier.has_value()) KG_RETURN_IF_ERROR(WithdrawCopyOf(*earlier));
    return Move(*key, content.Reveal(), earlier.has_value() ? earlier->attempt + 1 : 1);
  }

 private:
  static std::string WasTaken(const TakeRecord& record) {
    return absl::StrCat("had its key taken at ", Shown(record.time), ", to ", PlaceOf(record));
  }

  // They are escaped already, unless someone has changed the record.
  static std::string PlaceOf(const TakeRecord& record) {
    std::string place = absl::StrCat(record.file, " on ", record.host);
    std::ranges::replace_if(place, absl::ascii_iscntrl, '?');
    return place;
  }

  absl::Status CheckIsNotRetired() const {
    KG_ASSIGN_OR_RETURN(const auto retired, Retirement::Read(options_.folder, entry_));
    if (!retired.has_value()) return absl::OkStatus();
    return DeviceRefusal(
        entry_.device_id, reason::kRetired,
        absl::StrCat("was retired at ", Shown(retired->time), ": ", Shown(retired->reason),
                     retired->replace ? "; `keygrove provision` makes its next key" : ""));
  }

  absl::Status CheckMayMove(ByteView content) const {
    std::error_code ignored;  // The file was just opened.
    if (fs::is_symlink(key_path_, ignored) || Sha256Hex(content) != entry_.key_sha256) {
      return WithCause(AboutFile(key_path_, absl::FailedPreconditionError(
                                                "it is not the file that the manifest lists")),
                       Cause::kKeyIsLost);
    }
    KG_ASSIGN_OR_RETURN(const bool exists, Exists(out_));
    if (exists) {
      return WithReason(AboutFile(options_.out, absl::AlreadyExistsError("it exists")),
                        reason::kFileExists);
    }
    return CheckCanWriteIn(target_, out_.filename());
  }

  // An attempt that ended before the key left the fleet may have made a copy. No one else gets the
  // key until that copy is known to be gone. Its file is there for as long as the record names it,
  // so a folder without that file is on another machine or another medium. One that is closed to
  // this user is another station's.
  absl::Status WithdrawCopyOf(TakeRecord attempt) const {
    if (attempt.copy.empty()) return absl::OkStatus();
    absl::Status elsewhere = WithCause(
        DeviceRefusal(entry_.device_id, reason::kAlreadyTaken,
                      absl::StrCat("has a key that was being copied to ", PlaceOf(attempt),
                                   "; take it there, with the same disk in place")),
        Cause::kKeyIsLost);
    std::string file;
    if (!absl::CUnescape(attempt.file, &file)) return elsewhere;
    const fs::path path = fs::path(file).parent_path() / HiddenCopyName(attempt);
    {
      const Descriptor copy = OpenAt(AT_FDCWD, path.c_str(), O_WRONLY | O_TRUNC | O_NOFOLLOW);
      if (!copy.valid() && (errno == ENOENT || errno == EACCES)) return elsewhere;
      if (!copy.valid() || fsync(copy.get()) != 0) return FileError("empty", path);
    }
    attempt.copy.clear();
    KG_RETURN_IF_ERROR(records_.Begin(attempt));
    KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path.parent_path()));
    return folder.Unlink(path.filename());
  }

  absl::Status NoteTake(const TakeRecord& record) const {
    return Ownership::NoteTake(options_.folder, seal_.bytes, FleetKey::Of(entry_), record);
  }

  absl::Status Move(StateFile& key, ByteView content, uint64_t attempt) const {
    KG_ASSIGN_OR_RETURN(const Folder shelf, Folder::Open(key_path_.parent_path()));
    KG_ASSIGN_OR_RETURN(const bool is_shared, IsShared(shelf));
    TakeRecord record = {attempt, TimeOfRecord(),
                         is_shared ? absl::StrCat(ThisUser(), "@", ThisHost()) : ThisHost(),
                         AsRecorded(out_)};
    // After a crash only the stamp tells a key that was never renamed from one that has come back.
    KG_ASSIGN_OR_RETURN(record.stamp, StampOf(key_path_));
    // A file that is renamed would stay its maker's and its group's.
    const bool tries_rename = !record.stamp.empty() && !is_shared;
    if (tries_rename) {
      KG_RETURN_IF_ERROR(records_.Begin(record));
      KG_RETURN_IF_ERROR(NoteTake(record));
      KG_ASSIGN_OR_RETURN(const bool has_moved,
                          shelf.TryMoveOut(key_path_.filename(), target_, out_.filename()));
      if (has_moved) return Settle();
    }

    KG_ASSIGN_OR_RETURN(const SecretBytes random, SecretBytes::Random(16));
    record.copy = ToHex(random.Reveal());
    record.stamp.clear();
    absl::Status copied = WriteHiddenCopy(record, content, /*is_noted=*/tries_rename);
    if (!copied.ok()) {
      WithdrawCopyOf(record).IgnoreError();  // The same command tries that again.
      return copied;
    }
    KG_RETURN_IF_ERROR(key.Remove());
    return PublishCopy(record);
  }

  // The file is made empty, then recorded, and only then filled. So a crash leaves no part of a key
  // that the record does not name.
  absl::Status WriteHiddenCopy(const TakeRecord& record, ByteView content, bool is_noted) const {
    const std::string name = HiddenCopyName(record);
    const fs::path path = target_.path() / name;
    const Descriptor file = CreateAt(target_.fd(), name, O_CREAT | O_EXCL | O_WRONLY, 0600);
    if (!file.valid()) return FileError("create", path);
    KG_RETURN_IF_ERROR(target_.Sync());
    KG_RETURN_IF_ERROR(records_.Begin(record));
    if (!is_noted) KG_RETURN_IF_ERROR(NoteTake(record));
    KG_RETURN_IF_ERROR(WriteAll(file.get(), path, content));
    return fsync(file.get()) == 0 ? absl::OkStatus() : FileError("sync", path);
  }

  // The record is final before the copy has its name, so no backup can make it an attempt again.
  absl::Status PublishCopy(const TakeRecord& record) const {
    absl::Status moved = records_.Finish();
    if (moved.ok()) moved = target_.MoveOut(HiddenCopyName(record), target_, out_.filename());
    if (moved.ok()) return AfterArrival(target_.Sync());
    KG_ASSIGN_OR_RETURN(const bool is_waiting, Exists(target_.path() / HiddenCopyName(record)));
    if (!is_waiting) return Refuse(record);
    return {moved.code(), absl::StrCat(moved.message(),
                                       "; the key waits in that folder, so mend "
                                       "the cause and run the same command again")};
  }

  absl::Status SyncBothEnds() const {
    KG_RETURN_IF_ERROR(target_.Sync());
    // A copy of the fleet may have left out the folders that `take` has emptied.
    KG_ASSIGN_OR_RETURN(const bool has_shelf, Exists(key_path_.parent_path()));
    if (!has_shelf) return absl::OkStatus();
    KG_ASSIGN_OR_RETURN(const Folder shelf, Folder::Open(key_path_.parent_path()));
    return shelf.Sync();
  }

  absl::Status Settle() const {
    const absl::Status synced = SyncBothEnds();
    return AfterArrival(synced.ok() ? records_.Finish() : synced);
  }

  absl::Status AfterArrival(const absl::Status& status) const {
    if (status.ok()) return status;
    return {status.code(),
            absl::StrCat("the key is in ", Shown(options_.out), ", but ", status.message())};
  }

  absl::Status FinishWithoutKey() const {
    KG_ASSIGN_OR_RETURN(const std::optional<TakeRecord> record, records_.Read());
    if (!record.has_value()) {
      return AboutFile(key_path_, absl::FailedPreconditionError(
                                      "it is missing, and no one has taken it; if a run of "
                                      "`keygrove provision` is unfinished, let it finish"));
    }
    KG_RETURN_IF_ERROR(SyncBothEnds());
    if (!record->copy.empty() && record->file == AsRecorded(out_)) return PublishCopy(*record);
    return Refuse(*record);
  }

  absl::Status Refuse(const TakeRecord& record) const {
    KG_RETURN_IF_ERROR(records_.Finish());
    const bool may_be_waiting = !record.copy.empty() && record.file != AsRecorded(out_);
    return DeviceRefusal(
        entry_.device_id, reason::kAlreadyTaken,
        absl::StrCat(WasTaken(record),
                     may_be_waiting ? "; if that was cut short, run the same command there" : ""));
  }

  const TakeOptions& options_;
  const ManifestSeal& seal_;
  const ManifestEntry& entry_;
  const fs::path key_path_;
  const TakeRecords records_;
  const Folder target_;
  const fs::path out_;
};

}  // namespace

absl::StatusOr<ManifestEntry> TakeKey(const TakeOptions& options) {
  const fs::path name = options.out.filename();
  if (options.out == "-" || name.empty() || name == "." || name == "..") {
    return absl::InvalidArgumentError("a private key is never printed; name a file for it");
  }
  KG_ASSIGN_OR_RETURN(const SealedManifest manifest, SealedManifest::Open(options.folder));
  KG_ASSIGN_OR_RETURN(ManifestEntry entry, FindDevice(manifest, options.device_id, options.notify));
  if (!options.recipient.empty() && options.recipient != entry.recipient) {
    return DeviceRefusal(entry.device_id, reason::kWrongRecipient,
                         entry.recipient.empty() ? "has a key that is not sealed"
                                                 : absl::StrCat("has a key that is sealed to ",
                                                                Shown(entry.recipient)));
  }
  if (options.recipient.empty() && !options.takes_for_any_recipient) {
    KG_RETURN_IF_ERROR(CheckIsForThisAccount(manifest, entry));
  }
  std::error_code error;
  const fs::path folder = fs::canonical(options.out.parent_path() / ".", error);
  if (error) return FileError("write", options.out, error.value());
  KG_ASSIGN_OR_RETURN(Folder target, Folder::Open(folder));
  KG_RETURN_IF_ERROR(Taker(options, manifest.seal(), entry, std::move(target)).Run());
  return entry;
}

}  // namespace keygrove
