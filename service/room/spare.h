// Whether the process could still get threads, memory and descriptors. Limits come from many places
// and are shared with other processes, so the only sure way to know is to ask for some.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"

namespace keygrove {

// ResourceExhausted unless that many more threads could run at once.
absl::Status CheckSpareThreads(uint64_t threads);

// ResourceExhausted unless that much more could be mapped. It cannot see a cgroup's limit.
absl::Status CheckSpareMemory(uint64_t bytes);

// How many more files could be open.
absl::StatusOr<uint64_t> SpareDescriptors();

absl::Status OutOfThreads();
absl::Status OutOfMemory();

}  // namespace keygrove
