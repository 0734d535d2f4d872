// A model of the time that a launch takes. It replays the instructions that one warp has run on one
// of a multiprocessor's schedulers, with the stalls and scoreboards that the compiler has encoded.
// It knows nothing of instruction caches, register banks or power.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

namespace keygrove::simulated {

struct Timing {
  enum Unit : uint8_t { kOther, kLogic, kMultiplier };

  // Of one line of a listing, and that instruction's sixteen bytes.
  static Timing Of(std::string_view line, std::string_view code);

  Unit unit = kOther;
  uint8_t busy = 0;   // The cycles for which it has that unit to itself.
  uint8_t stall = 1;  // The cycles before its warp's next instruction.
  uint16_t latency = 0;
  // Of six scoreboards: the one that is held until the result is there, the one that is held until
  // the operands are read, and a mask of those that it waits for. Number 7 is none.
  uint8_t writes = 7;
  uint8_t reads = 7;
  uint8_t awaits = 0;
};

// The numbers of the instructions that a warp has issued.
using Trace = std::vector<uint32_t>;

// Until so many warps on one scheduler have each followed the trace.
uint64_t CyclesOf(absl::Span<const Timing> timings, const Trace& trace, int warps);

struct Occupancy {
  uint32_t blocks = 0;  // In the launch.
  uint32_t warps_in_block = 0;
  uint32_t multiprocessors = 0;
  uint32_t resident_blocks = 0;  // On each of them.
};

// If every warp followed the trace.
uint64_t CyclesOfLaunch(absl::Span<const Timing> timings, const Trace& trace, Occupancy occupancy);

}  // namespace keygrove::simulated
