#include "fleet/manifest/take_record.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/files/staged_file.h"
#include "base/files/stamp.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "fleet/manifest/sharing.h"

namespace keygrove {
namespace {

constexpr uint64_t kTakeRecordVersion = 2;
constexpr size_t kLargestTakeRecord = 64 << 10;
constexpr char kAttemptSuffix[] = ".taking";
constexpr char kFinalSuffix[] = ".taken";
// A new attempt's record has this for an instant, so that a crash leaves no unknown name.
constexpr char kNextAttemptSuffix[] = ".next";

}  // namespace

TakeRecords::TakeRecords(const std::filesystem::path& fleet, FleetKey key)
    : fleet_(fleet), key_(std::move(key)) {
  const std::filesystem::path file = key_.file;
  shelf_ = fleet / kTakenFolder / file.parent_path().filename();
  stem_ = file.filename();
}

std::string TakeRecords::TextOf(const TakeRecord& record) const {
  Record fields = {{"device_id", key_.device_id}, {"public_key", key_.public_key},
                   {"time", record.time},         {"host", record.host},
                   {"file", record.file},         {"copy", record.copy}};
  if (record.attempt > 0) {
    fields.insert(fields.end(), {{"stamp", record.stamp}, {"attempt", record.attempt}});
  }
  fields.emplace_back("version", record.attempt > 0 ? kTakeRecordVersion : uint64_t{1});
  return ToJson(fields) + "\n";
}

std::filesystem::path TakeRecords::KeyFileOf(const std::filesystem::path& record) {
  const std::string suffix = record.extension();
  if (record.parent_path().parent_path() != kTakenFolder ||
      (suffix != kAttemptSuffix && suffix != kFinalSuffix && suffix != kNextAttemptSuffix)) {
    return {};
  }
  return kKeysFolder / record.parent_path().filename() / record.stem();
}

// In the order in which the record is renamed, so that it cannot slip past.
absl::StatusOr<std::optional<TakeRecord>> TakeRecords::Read() const {
  std::optional<TakeRecord> found;
  for (const bool is_final : {false, true}) {
    const std::filesystem::path path =
        shelf_ / (stem_ + (is_final ? kFinalSuffix : kAttemptSuffix));
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.valid() && errno == ENOENT) continue;
    if (!file.valid()) return FileError("read", path);
    KG_ASSIGN_OR_RETURN(const SecretBytes text, ReadAll(file, path, kLargestTakeRecord));
    TextFields f = ParseJsonObject(AsText(text.Reveal())).value_or(TextFields());
    found = {0, f["time"], f["host"], f["file"], f["copy"], f["stamp"], is_final};
    if ((f.contains("attempt") && !absl::SimpleAtoi(f["attempt"], &found->attempt)) ||
        TextOf(*found) != AsText(text.Reveal()) ||
        !std::ranges::all_of(found->copy, absl::ascii_isxdigit)) {
      return AboutFile(path,
                       absl::FailedPreconditionError(
                           "it is damaged, is about another key, or is from a newer release"));
    }
  }
  if (found.has_value() && !found->is_final) {
    KG_ASSIGN_OR_RETURN(found->is_final, HasComeBack(*found));
  }
  return found;
}

absl::StatusOr<bool> TakeRecords::HasComeBack(const TakeRecord& attempt) const {
  if (attempt.stamp.empty()) return false;
  const std::filesystem::path path = fleet_ / key_.file;
  const Descriptor file = OpenAt(AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK);
  if (!file.valid() && errno == ENOENT) return false;
  if (!file.valid()) return FileError("read", path);
  KG_ASSIGN_OR_RETURN(const std::string stamp, StampOf(file.get(), path));
  return stamp != attempt.stamp;
}

// The key is looked at first: it goes only after its record has come.
absl::StatusOr<std::optional<TakeRecord>> TakeRecords::ReadIfTaken() const {
  KG_ASSIGN_OR_RETURN(const bool has_key, Exists(fleet_ / key_.file));
  KG_ASSIGN_OR_RETURN(const std::optional<TakeRecord> record, Read());
  return record.has_value() && (record->is_final || !has_key) ? record : std::nullopt;
}

absl::Status TakeRecords::Begin(const TakeRecord& record) const {
  KG_ASSIGN_OR_RETURN(const Folder top,
                      CreateFleetFolder(shelf_.parent_path(), Contents::kNoSecrets));
  KG_ASSIGN_OR_RETURN(const Folder shelf, CreateFleetFolder(shelf_));
  KG_RETURN_IF_ERROR(ReplaceFleetFile(shelf, {stem_ + kAttemptSuffix, AsBytes(TextOf(record))},
                                      stem_ + kNextAttemptSuffix));
  // Another station may have made the two folders, and died before it synced them.
  KG_RETURN_IF_ERROR(top.Sync());
  KG_ASSIGN_OR_RETURN(const Folder fleet, Folder::Open(fleet_));
  return fleet.Sync();
}

absl::Status TakeRecords::Finish() const {
  KG_ASSIGN_OR_RETURN(const Folder shelf, Folder::Open(shelf_));
  const std::string attempt = stem_ + kAttemptSuffix;
  const std::string final = stem_ + kFinalSuffix;
  if (renameat(shelf.fd(), attempt.c_str(), shelf.fd(), final.c_str()) != 0 && errno != ENOENT) {
    return FileError("create", shelf_ / final);
  }
  return shelf.Sync();
}

}  // namespace keygrove
