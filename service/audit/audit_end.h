// Finds the place where an audit log goes on.
#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "base/files/line_file.h"
#include "service/audit/chain.h"

namespace keygrove {

struct AuditEnd {
  std::filesystem::path file;  // In a new log it does not exist yet.
  LineFileEnd bytes;
  AuditHead head;
};

// InvalidArgument, naming the file, if the newest one does not start with the record in its name or
// does not follow from the one before it, or if a file under another name has later records.
absl::StatusOr<AuditEnd> FindAuditEnd(const std::filesystem::path& folder);

}  // namespace keygrove
