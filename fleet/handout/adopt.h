// Makes a copy of a fleet's folder the original, after a deliberate move or restore.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace keygrove {

struct AdoptedFleet {
  uint64_t keys = 0;
  uint64_t taken = 0;
  uint64_t records_restored = 0;  // Of takes that the folder had forgotten.
  uint64_t copies_removed = 0;    // Of taken keys.
  // The devices whose keys were taken, but are not in this manifest, which is thus an older one.
  std::vector<std::string> forgotten_devices;
};

// First gives the folder back each take that it or this account remembers, and removes the second
// copies of all taken keys. It can be repeated, also after a crash.
absl::StatusOr<AdoptedFleet> AdoptFleet(const std::filesystem::path& folder);

}  // namespace keygrove
