// What `gen --dry-run` measures and prints.
#pragma once

#include <cstdint>
#include <filesystem>

#include "absl/time/time.h"
#include "keygrove/v1/key_service.pb.h"

namespace keygrove {

// The time that one thread here needs to open the keys and write them, from a trial with zeros in
// files that get no name. It leaves the disk out if `folder` is empty or cannot be tried.
absl::Duration TimeToStore(const v1::EstimateResponse& estimate, const v1::KeySpec& spec,
                           const std::filesystem::path& folder);

void PrintEstimate(const v1::EstimateResponse& estimate, uint64_t count, absl::Duration duration,
                   bool json);

}  // namespace keygrove
