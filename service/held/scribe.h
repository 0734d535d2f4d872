// Makes signatures' answers and audit records durable, with two syncs for all calls that come
// together.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "service/audit/audit_log.h"
#include "service/held/logbook.h"
#include "service/room/disk_room.h"

namespace keygrove {

// Thread-safe.
class Scribe {
 public:
  Scribe(Logbook& logbook, AuditLog& audit, DiskRoom& disk)
      : logbook_(logbook), audit_(audit), disk_(disk) {}

  // Returns the place of the "signed" record. `answer` is null if the logbook has it already. After
  // an error the logbook may have it, but the signature must not leave without a record.
  absl::StatusOr<AuditHead> Enter(const Answer* answer, Record record);

 private:
  struct Group {
    std::vector<const Answer*> answers;
    std::vector<Record> records;
    std::optional<absl::StatusOr<std::vector<AuditHead>>> places;
  };

  absl::StatusOr<std::vector<AuditHead>> Write(const Group& group);

  Logbook& logbook_;
  AuditLog& audit_;
  DiskRoom& disk_;

  std::mutex mutex_;
  std::condition_variable written_;
  std::condition_variable gathered_;
  std::shared_ptr<Group> waiting_ = std::make_shared<Group>();
  bool has_leader_ = false;
  // So many calls were in step with each other when the last group was written.
  size_t crowd_ = 0;
  std::chrono::steady_clock::time_point last_written_;
};

}  // namespace keygrove
