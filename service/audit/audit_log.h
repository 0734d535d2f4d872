// Appends to the audit log. Callers that arrive together share one sync.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/files/line_file.h"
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
  struct Group {
    std::vector<Record> records;
    std::vector<AuditHead> places;  // Of those records, once they are written.
    std::optional<absl::Status> outcome;
  };

  AuditLog(std::filesystem::path folder, uint64_t file_bytes, LineAppender file, AuditHead head);

  absl::Status Write(Group& group, AuditHead& head);
  absl::Status StartNextFile(uint64_t first_number);

  const std::filesystem::path folder_;
  const uint64_t file_bytes_;
  LineAppender file_;  // Only for the thread that set writing_.

  std::mutex mutex_;
  std::condition_variable written_;
  std::shared_ptr<Group> waiting_ = std::make_shared<Group>();
  bool writing_ = false;
  AuditHead head_;
  absl::Status health_;
};

}  // namespace keygrove
