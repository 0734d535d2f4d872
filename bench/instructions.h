// The most that a core's SHA extensions can do, whatever the kernel. All count
// compressions, and must run only on a CPU that has those instructions.
#pragma once

#include "bench/measure.h"

namespace keygrove {

// The 32 round instructions of a compression and nothing else, for four hashes at once.
Workload ShaRoundsAlone();

// Those, with the instructions for the round constants and the message schedule. All operands are
// in registers, and only the rounds wait for each other.
Workload ShaInstructions();

}  // namespace keygrove
