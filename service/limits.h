// What a server takes on. docs/api.md lists the limits and their errors.
#pragma once

#include <cstdint>

#include "absl/time/time.h"
#include "rpc/size_limits.h"

namespace keygrove {

struct Limits {
  uint64_t calls = 1024;
  uint64_t calls_per_caller = 256;
  // Requests that are running or hold keys.
  uint64_t operations = 256;
  // An operation pauses at this many unacknowledged keys, or at this many bytes of them.
  uint64_t window_keys = 16384;
  uint64_t window_bytes = uint64_t{64} << 20;
  // The sum of all operations' windows.
  uint64_t stored_bytes = uint64_t{4} << 30;
  // Keys expire if their operation makes no progress for this long.
  absl::Duration result_lifetime = absl::Hours(24);
  // For this long after that, a request id still names its operation.
  absl::Duration tombstone_lifetime = absl::Hours(30 * 24);
  uint64_t audit_file_bytes = uint64_t{64} << 20;
};

}  // namespace keygrove
