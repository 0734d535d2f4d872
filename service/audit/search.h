// Finds records in the audit log.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/json_line.h"

namespace keygrove {

// One of the fields has the value, or is a list with it.
struct AuditCondition {
  std::vector<std::string> fields;
  std::string value;
};

// Gives each record that meets all conditions, the oldest first. A damaged one among them is
// DataLoss, but only VerifyAudit shows that none is missing.
absl::Status SearchAudit(
    const std::filesystem::path& folder, const std::vector<AuditCondition>& conditions,
    const std::function<absl::Status(std::string_view line, TextFields& fields)>& take);

}  // namespace keygrove
