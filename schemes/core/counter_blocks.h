// What a kernel needs to try counters after a message. Like tree.h, it is free of library headers.
#pragma once

#include <cstdint>

namespace keygrove {

// The counters of a run differ only in their last byte.
inline constexpr uint32_t kCountersInRun = 256;

// The end of a SHA-256 computation whose message ends in a counter.
struct CounterBlocks {
  uint32_t chaining[8] = {};  // The state before these blocks.
  uint8_t bytes[128] = {};    // With the run's first counter, and the padding.
  int blocks = 0;             // One or two.
  int last_byte = 0;          // Where the counter's last byte is.
};

}  // namespace keygrove
