// What a server takes on. docs/reference/api.md lists the limits and their errors.
#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/time/time.h"
#include "rpc/size_limits.h"

namespace keygrove {

// A message, or a transaction, takes keys up to this many and this size, but at least one.
inline constexpr uint64_t kKeysPerMessage = 512;
inline constexpr uint64_t kBytesPerMessage = 1 << 20;

constexpr uint64_t KeysPerMessage(uint64_t sealed_bytes) {
  return std::clamp<uint64_t>(kBytesPerMessage / std::max<uint64_t>(sealed_bytes, 1), 1,
                              kKeysPerMessage);
}

// Connections leave this many descriptors to the server's files and health checks.
inline constexpr uint64_t kReservedDescriptors = 24;

struct Limits {
  uint64_t calls = 1024;
  uint64_t calls_per_caller = 256;
  // Requests that are running or hold keys.
  uint64_t operations = 256;
  // An operation pauses at this many unacknowledged keys, or at this many bytes of them.
  uint64_t window_keys = 16384;
  uint64_t window_bytes = uint64_t{64} << 20;
  // The sum of all operations' windows, and of what open streams hold.
  uint64_t stored_bytes = uint64_t{4} << 30;
  // Keys expire if their operation makes no progress for this long.
  absl::Duration result_lifetime = absl::Hours(24);
  // For this long after that, a request id still names its operation.
  absl::Duration tombstone_lifetime = absl::Hours(30 * 24);
  uint64_t audit_file_bytes = uint64_t{64} << 20;
  // For keys that wait in memory: this much for all streams, and as much for all operations.
  uint64_t memory_bytes = uint64_t{256} << 20;
  // New work must leave these to the calls that fetch, acknowledge and cancel.
  uint64_t spare_threads = 6;
  uint64_t spare_bytes = uint64_t{32} << 20;
};

}  // namespace keygrove
