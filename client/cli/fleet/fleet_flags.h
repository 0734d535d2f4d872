// The flags that name a fleet: its folder, or its name on a server.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/connect.h"
#include "fleet/station/fleet_client.h"

namespace keygrove {

struct FleetFlags {
  void Add(Command& command);

  // Null for a folder.
  absl::StatusOr<std::unique_ptr<FleetClient>> Connect() const;

  std::string folder;
  std::string name;
  ServiceFlags service;
  bool distinct_ids = false;  // Only `take` has this flag.
};

// For scripts: with `json`, prints an error's reason on standard output. Returns `status`.
absl::Status ReportRefusal(const std::string& device_id, const absl::Status& status, bool json);

}  // namespace keygrove
