#include "service/audit/audit_log.h"

#include <sys/stat.h>

#include <cerrno>
#include <new>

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
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Group> group = waiting_;
  const size_t index = group->records.size();
  for (const Record& details : all) {
    Record& record =
        group->records.emplace_back(Record{{"time", Timestamp()}, {"event", std::string(event)}});
    record.insert(record.end(), details.begin(), details.end());
  }
  written_.wait(lock, [&] { return group->outcome.has_value() || !writing_; });
  if (!group->outcome.has_value()) {
    writing_ = true;
    waiting_ = std::make_shared<Group>();
    AuditHead head = head_;
    lock.unlock();
    const absl::Status outcome = Write(*group, head);
    lock.lock();
    if (outcome.ok()) head_ = head;
    if (outcome != health_ && !outcome.ok()) LogError("audit_failed", outcome);
    group->outcome = health_ = outcome;
    writing_ = false;
    written_.notify_all();
  }
  if (!group->outcome->ok()) {
    return absl::UnavailableError("the server cannot write its audit log, and so does nothing");
  }
  const auto first = group->places.begin() + static_cast<ptrdiff_t>(index);
  return std::vector<AuditHead>(first, first + std::ssize(all));
}

absl::Status AuditLog::Write(Group& group, AuditHead& head) {
  // An exception would leave the callers who wait for this write waiting for ever.
  try {
    if (file_.size() >= file_bytes_) KG_RETURN_IF_ERROR(StartNextFile(head.number + 1));
    std::string lines;
    for (const Record& record : group.records) {
      lines += ChainRecord(record, head);
      group.places.push_back(head);
    }
    return file_.Append(lines);
  } catch (const std::bad_alloc&) {
    return {absl::StatusCode::kResourceExhausted, ""};
  }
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
