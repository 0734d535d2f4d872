// Finds records in the audit log.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/json_line.h"

namespace keygrove {

// One of the fields has the value, or is a list with it. Without a value, the only field is there.
struct AuditCondition {
  std::vector<std::string> fields;
  std::optional<std::string> value;
};

// Gives each record that meets all conditions, the oldest first. A damaged one among them is
// DataLoss, but only VerifyAudit shows that none is missing. It passes over the files that end
// before the record `first`.
absl::Status SearchAudit(
    const std::filesystem::path& folder, const std::vector<AuditCondition>& conditions,
    const std::function<absl::Status(std::string_view line, TextFields& fields)>& take,
    uint64_t first = 1);

}  // namespace keygrove
