// Appends to the audit log. Callers that arrive together share one sync.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/files/line_file.h"
#include "base/threads/group_commit.h"
#include "service/audit/chain.h"

namespace keygrove {

// Thread-safe.
class AuditLog {
 public:
  // Cuts off a torn last record, and records that. A file that has reached `file_bytes` is closed,
  // and the chain goes on in the next. Refuses a newest file that does not continue the chain.
  static absl::StatusOr<std::unique_ptr<AuditLog>> Open(const std::filesystem::path& folder,
                                                        uint64_t file_bytes);

  // Returns once the record is durable. After an error it is not in the log. `place`, unless it is
  // null, gets the record's number and hash.
  absl::Status Append(std::string_view event, const Record& details, AuditHead* place = nullptr);

  // The same for several records of one event, with one sync. Returns their places.
  absl::StatusOr<std::vector<AuditHead>> AppendAll(std::string_view event,
                                                   absl::Span<const Record> all);

  AuditHead head();
  // The outcome of the last write.
  absl::Status health();

 private:
  struct Entry {
    std::string_view event;
    absl::Span<const Record> records;
    std::vector<AuditHead> places;  // Of those records, once they are written.
  };

  AuditLog(std::filesystem::path folder, uint64_t file_bytes, LineAppender file, AuditHead head);

  absl::Status WriteAndNote(absl::Span<Entry* const> entries);
  absl::Status Write(absl::Span<Entry* const> entries, AuditHead& head);
  absl::Status StartNextFile(uint64_t first_number);

  const std::filesystem::path folder_;
  const uint64_t file_bytes_;
  GroupCommit<Entry> commits_;
  LineAppender file_;  // Only for the thread that writes a group.

  std::mutex mutex_;
  AuditHead head_;
  absl::Status health_;
};

}  // namespace keygrove
