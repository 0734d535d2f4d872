#include "fleet/manifest/account_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/crypto/sha256.h"
#include "base/environment.h"
#include "base/files/line_file.h"
#include "base/status_macros.h"
#include "fleet/devices/random_access_file.h"

namespace keygrove {
namespace {

constexpr char kFleetLogsFolder[] = "fleets";

// A manifest only grows, so all copies of a fleet have the same first line, wherever they are.
// Empty for a fleet that has no key yet.
absl::StatusOr<std::string> NameOfLog(const std::filesystem::path& fleet) {
  KG_ASSIGN_OR_RETURN(const auto manifest, RandomAccessFile::Open(fleet / kManifestFile));
  if (!manifest.has_value()) return "";
  KG_ASSIGN_OR_RETURN(const Bytes start, manifest->Read(0, kLongestBareLine));
  const size_t end = AsText(start).find('\n');
  if (end == std::string_view::npos && start.size() < kLongestBareLine) return "";
  return Sha256Hex(AsBytes(AsText(start).substr(0, end))) + ".jsonl";
}

// FileError says so for a path that is missing, forbidden or read-only, and not for a failure.
bool IsOutOfReach(const absl::Status& status) { return absl::IsInvalidArgument(status); }

}  // namespace

absl::StatusOr<AccountLog> AccountLog::Open(const std::filesystem::path& fleet, bool to_write) {
  AccountLog log;
  const std::optional<std::filesystem::path> account = AccountFolder();
  KG_ASSIGN_OR_RETURN(const std::string name, NameOfLog(fleet));
  if (!account.has_value() || name.empty()) return log;
  log.path_ = *account / kFleetLogsFolder / name;
  if (to_write) {
    const absl::Status opened = log.OpenToAppend();
    if (!IsOutOfReach(opened)) KG_RETURN_IF_ERROR(opened);
    log.is_writable_ = opened.ok();
  }
  if (!log.is_writable_) log.file_ = OpenAt(AT_FDCWD, log.path_.c_str(), O_RDONLY);
  if (!log.file_.valid()) {
    absl::Status failure = FileError("read", log.path_);
    if (IsOutOfReach(failure)) return log;
    return failure;
  }
  if (TEMP_FAILURE_RETRY(flock(log.file_.get(), log.is_writable_ ? LOCK_EX : LOCK_SH)) != 0) {
    return FileError("lock", log.path_);
  }
  KG_RETURN_IF_ERROR(log.ReadLast());
  return log;
}

absl::Status AccountLog::OpenToAppend() {
  KG_RETURN_IF_ERROR(Folder::Create(path_.parent_path().parent_path()).status());
  KG_RETURN_IF_ERROR(Folder::Create(path_.parent_path()).status());
  file_ = CreateAt(AT_FDCWD, path_, O_CREAT | O_RDWR | O_APPEND, 0600);
  return file_.valid() ? absl::OkStatus() : FileError("write", path_);
}

// It reads only the log's end, so that a take does not slow down as the log grows.
absl::Status AccountLog::ReadLast() {
  KG_ASSIGN_OR_RETURN(const auto file, RandomAccessFile::Open(path_));
  if (!file.has_value()) return FileError("read", path_, ENOENT);
  const uint64_t start = file->size() - std::min<uint64_t>(file->size(), 2 * kLongestPosition);
  KG_ASSIGN_OR_RETURN(const Bytes end, file->Read(start, 2 * kLongestPosition));
  std::string_view lines = AsText(end).substr(0, AsText(end).rfind('\n') + 1);
  whole_bytes_ = start + lines.size();
  if (whole_bytes_ == 0) return absl::OkStatus();
  if (!lines.empty()) lines.remove_suffix(1);
  absl::StatusOr<FleetPosition> last = FleetPosition::Parse(lines.substr(lines.rfind('\n') + 1));
  if (!last.ok()) return AboutFile(path_, AsDamagedInput(last.status()));
  last_ = *std::move(last);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<FleetPosition>> AccountLog::ReadAllPositions() const {
  std::vector<FleetPosition> positions;
  if (!last_.has_value()) return positions;
  const auto keep = [&](std::string_view line) -> absl::Status {
    KG_ASSIGN_OR_RETURN(FleetPosition position, FleetPosition::Parse(line));
    positions.push_back(std::move(position));
    return absl::OkStatus();
  };
  KG_RETURN_IF_ERROR(AsDamagedInput(ForEachLine(path_, keep).status()));
  return positions;
}

absl::Status AccountLog::Append(FleetPosition position) {
  position.stamp.clear();
  const std::string line = position.ToLine();
  if (whole_bytes_ == 0) {
    KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path_.parent_path()));
    KG_RETURN_IF_ERROR(folder.Sync());
  }
  if (ftruncate(file_.get(), whole_bytes_) != 0) return FileError("truncate", path_);
  KG_RETURN_IF_ERROR(WriteAll(file_.get(), path_, AsBytes(line)));
  if (fsync(file_.get()) != 0) return FileError("sync", path_);
  whole_bytes_ += line.size();
  last_ = std::move(position);
  return absl::OkStatus();
}

}  // namespace keygrove
