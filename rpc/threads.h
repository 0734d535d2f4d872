// gRPC ends the process if it cannot start its first threads, so its users ask beforehand.
#pragma once

#include "absl/status/status.h"

namespace keygrove {

// Unavailable, with Cause::kTooManyThreads, unless gRPC's pool and `more` threads can be started.
absl::Status CheckThreadsForGrpc(int more);

}  // namespace keygrove
