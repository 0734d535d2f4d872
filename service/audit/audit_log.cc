#include "service/audit/audit_log.h"

#include <sys/stat.h>

#include <cerrno>
#include <utility>

#include "base/files/folder.h"
#include "base/status_macros.h"
#include "service/audit/audit_end.h"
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
  KG_ASSIGN_OR_RETURN(const AuditEnd end, FindAuditEnd(folder));
  KG_ASSIGN_OR_RETURN(LineAppender file, LineAppender::Open(end.file, end.bytes.whole_bytes, 0600));
  std::unique_ptr<AuditLog> log(new AuditLog(folder, file_bytes, std::move(file), end.head));
  if (end.bytes.torn_bytes > 0) {
    KG_RETURN_IF_ERROR(log->Append("torn_record_removed", {{"bytes", end.bytes.torn_bytes}}));
  }
  return log;
}

absl::Status AuditLog::Append(std::string_view event, const Record& details, AuditHead* place) {
  KG_ASSIGN_OR_RETURN(std::vector<AuditHead> places, AppendAll(event, {&details, 1}));
  if (place != nullptr) *place = std::move(places.front());
  return absl::OkStatus();
}

absl::StatusOr<std::vector<AuditHead>> AuditLog::AppendAll(std::string_view event,
                                                           absl::Span<const Record> all) {
  Entry entry = {event, all, {}};
  if (!commits_.Commit(entry, [this](auto entries) { return WriteAndNote(entries); }).ok()) {
    return absl::UnavailableError("the server cannot write its audit log, and so does nothing");
  }
  return std::move(entry.places);
}

absl::Status AuditLog::WriteAndNote(absl::Span<Entry* const> entries) {
  AuditHead next = head();
  absl::Status outcome = Write(entries, next);
  const std::scoped_lock lock(mutex_);
  if (outcome.ok()) head_ = std::move(next);
  if (std::exchange(health_, outcome) != outcome && !outcome.ok())
    LogError("audit_failed", outcome);
  return outcome;
}

absl::Status AuditLog::Write(absl::Span<Entry* const> entries, AuditHead& head) {
  if (file_.size() >= file_bytes_) KG_RETURN_IF_ERROR(StartNextFile(head.number + 1));
  const std::string time = Timestamp();
  std::string lines;
  for (Entry* entry : entries) {
    for (const Record& details : entry->records) {
      Record record = {{"time", time}, {"event", std::string(entry->event)}};
      record.insert(record.end(), details.begin(), details.end());
      lines += ChainRecord(record, head);
      entry->places.push_back(head);
    }
  }
  return file_.Append(lines);
}

absl::Status AuditLog::StartNextFile(uint64_t first_number) {
  const std::filesystem::path path = folder_ / AuditFileName(first_number);
  if (struct stat facts = {}; lstat(path.c_str(), &facts) != 0) {
    if (errno != ENOENT) return FileError("examine", path);
  } else if (facts.st_size > 0) {
    return AboutFile(path, absl::UnavailableError("it is no part of the log; move it away"));
  }
  absl::StatusOr<LineAppender> next = LineAppender::Open(path, 0, 0600);
  if (next.ok()) {
    file_ = *std::move(next);
    return absl::OkStatus();
  }
  // With no descriptor to spare, the present file can still grow. Not so once the next one exists,
  // since its name says where it starts.
  return Exists(path).value_or(true) ? next.status() : absl::OkStatus();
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
