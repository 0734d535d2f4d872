// How many threads a call may give to the engine.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"

namespace keygrove::c {

// At most one for each CPU, and at most `most` unless that is zero. OpenMP ends the process if it
// cannot start a thread, so this tries them first.
absl::StatusOr<int> StartableThreads(uint64_t most);

}  // namespace keygrove::c
