#include "service/audit/audit_log.h"

#include <ranges>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "service/log.h"

namespace keygrove {

AuditLog::AuditLog(std::filesystem::path folder, uint64_t file_bytes, LineAppender file,
                   AuditHead head)
    : folder_(std::move(folder)),
      file_bytes_(file_bytes),
      file_(std::move(file)),
      head_(std::move(head)) {}

absl::StatusOr<std::unique_ptr<AuditLog>> AuditLog::Open(const std::filesystem::path& folder,
                                                         uint64_t file_bytes) {
  KG_RETURN_IF_ERROR(Folder::Create(folder).status());
  KG_ASSIGN_OR_RETURN(const std::vector<std::filesystem::path> files, AuditFiles(folder));
  AuditHead head;
  LineFileEnd newest;
  for (const std::filesystem::path& file : files | std::views::reverse) {
    std::string last;
    KG_ASSIGN_OR_RETURN(const LineFileEnd end, ForEachLine(file, [&](std::string_view line) {
                          last = line;
                          return absl::OkStatus();
                        }));
    if (file == files.back()) newest = end;
    if (end.whole_bytes == 0) continue;
    const absl::StatusOr<AuditLink> link = ParseAuditLine(last);
    if (!link.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          Shown(file), ": its last line cannot be continued: ", link.status().message()));
    }
    head = link->own;
    break;
  }
  KG_ASSIGN_OR_RETURN(LineAppender file,
                      LineAppender::Open(files.empty() ? folder / AuditFileName(1) : files.back(),
                                         newest.whole_bytes, 0600));
  std::unique_ptr<AuditLog> log(new AuditLog(folder, file_bytes, std::move(file), head));
  if (newest.torn_bytes > 0) {
    KG_RETURN_IF_ERROR(log->Append("torn_record_removed", {{"bytes", newest.torn_bytes}}));
  }
  return log;
}

absl::Status AuditLog::Append(std::string_view event, const Record& details) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Group> group = waiting_;
  Record& record =
      group->records.emplace_back(Record{{"time", Timestamp()}, {"event", std::string(event)}});
  record.insert(record.end(), details.begin(), details.end());
  written_.wait(lock, [&] { return group->outcome.has_value() || !writing_; });
  if (!group->outcome.has_value()) {
    writing_ = true;
    waiting_ = std::make_shared<Group>();
    AuditHead head = head_;
    lock.unlock();
    const absl::Status outcome = Write(group->records, head);
    lock.lock();
    if (outcome.ok()) head_ = head;
    if (outcome != health_ && !outcome.ok()) LogError("audit_failed", outcome);
    group->outcome = health_ = outcome;
    writing_ = false;
    written_.notify_all();
  }
  if (group->outcome->ok()) return absl::OkStatus();
  return absl::UnavailableError("the server cannot write its audit log, and so does nothing");
}

absl::Status AuditLog::Write(const std::vector<Record>& records, AuditHead& head) {
  if (file_.size() >= file_bytes_) {
    KG_ASSIGN_OR_RETURN(file_,
                        LineAppender::Open(folder_ / AuditFileName(head.number + 1), 0, 0600));
  }
  std::string lines;
  for (const Record& record : records) lines += ChainRecord(record, head);
  return file_.Append(lines);
}

AuditHead AuditLog::head() {
  const std::scoped_lock lock(mutex_);
  return head_;
}

absl::Status AuditLog::health() {
  const std::scoped_lock lock(mutex_);
  return health_;
}

}  // namespace keygrove
