// Gets a device's key from a server, so that a key that can be used is always the one on record.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "base/secret.h"
#include "fleet/station/fleet_client.h"

namespace keygrove {

// Each takes a CanonicalId.

// The key waits under a hidden name until the server has confirmed it. After a crash the same call
// goes on from there.
absl::StatusOr<v1::DeviceRecord> TakeIntoFile(FleetClient& server, const std::string& device_id,
                                              const std::filesystem::path& out);

// The record, if the file has the device's current key.
absl::StatusOr<v1::DeviceRecord> ConfirmFile(FleetClient& server, const std::string& device_id,
                                             const std::filesystem::path& file);

struct KeyInMemory {
  v1::DeviceRecord record;
  SecretBytes file;
};

// The key touches no disk, and so is lost if the process dies once it is confirmed.
absl::StatusOr<KeyInMemory> TakeIntoMemory(FleetClient& server, const std::string& device_id);

}  // namespace keygrove
