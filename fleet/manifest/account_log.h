// What this account remembers of one fleet: its position after each take. The log lies in the
// account's folder, so a restore of the fleet's folder leaves it as it is.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "fleet/manifest/fleet_position.h"

namespace keygrove {

// Holds the log's lock for as long as it lives, since two copies of a fleet share no other.
class AccountLog {
 public:
  // An account that has no folder, or may not use it, gets a log that is empty and not writable.
  static absl::StatusOr<AccountLog> Open(const std::filesystem::path& fleet, bool to_write);

  bool is_writable() const { return is_writable_; }
  const std::optional<FleetPosition>& last() const { return last_; }

  absl::StatusOr<std::vector<FleetPosition>> ReadAllPositions() const;

  // Durable. Only for a log that is writable.
  absl::Status Append(FleetPosition position);

 private:
  absl::Status OpenToAppend();
  absl::Status ReadLast();

  std::filesystem::path path_;
  Descriptor file_;
  bool is_writable_ = false;
  uint64_t whole_bytes_ = 0;  // Without a line that a crash has cut short.
  std::optional<FleetPosition> last_;
};

}  // namespace keygrove
