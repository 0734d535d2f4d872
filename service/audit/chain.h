// The audit log's files and the hash chain through their lines. docs/reference/formats.md describes
// them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/json_line.h"

namespace keygrove {

// A record's number and hash. Its text form is "NUMBER:HASH".
struct AuditHead {
  uint64_t number = 0;
  std::string hash = std::string(64, '0');

  static absl::StatusOr<AuditHead> Parse(std::string_view text);
  std::string ToText() const;
  bool operator==(const AuditHead&) const = default;
};

// The line, with its newline, that follows `head`. Moves `head` on to it.
std::string ChainRecord(const Record& record, AuditHead& head);

struct AuditLink {
  AuditHead previous;
  AuditHead own;
};

// DataLoss unless the line's hash is right.
absl::StatusOr<AuditLink> ParseAuditLine(std::string_view line);

// A file is named for its first record's number. A file with any other name is no part of the log.
std::string AuditFileName(uint64_t first_number);
bool IsAuditFileName(std::string_view name);
absl::StatusOr<std::vector<std::filesystem::path>> AuditFiles(const std::filesystem::path& folder);

struct AuditReport {
  uint64_t records = 0;
  AuditHead head;
  uint64_t torn_bytes = 0;  // Of a last record that was never finished, and so released nothing.
};

// DataLoss if the chain is broken, does not start after `start`, or lacks the record `kept`.
absl::StatusOr<AuditReport> VerifyAudit(const std::filesystem::path& folder, const AuditHead& start,
                                        const std::optional<AuditHead>& kept);

}  // namespace keygrove
