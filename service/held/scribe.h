// Makes signatures' answers and audit records durable, with two syncs for all calls that come
// together.
#pragma once

#include <chrono>

#include "base/threads/group_commit.h"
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
  struct Entry {
    const Answer* answer;
    Record record;
    AuditHead place;
  };

  absl::Status Write(absl::Span<Entry* const> entries);

  Logbook& logbook_;
  AuditLog& audit_;
  DiskRoom& disk_;
  GroupCommit<Entry> commits_{/*gathering=*/std::chrono::milliseconds(20)};
};

}  // namespace keygrove
