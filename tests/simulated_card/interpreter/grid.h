// Runs all the threads of one launch.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/simulated_card/interpreter/kernel.h"
#include "tests/simulated_card/interpreter/memory.h"

namespace keygrove::simulated {

struct Grid {
  uint32_t blocks = 0;
  uint32_t block_size = 0;
  std::vector<std::string> arguments;  // The bytes of each.
  uint64_t variables = 0;              // Where Cubin::Variables are in the card's memory.
};

// A card promises no order among blocks, nor among a block's warps between two barriers. So both
// are shuffled, with a fixed seed. A kernel that relies on an order then reads memory that nothing
// has written, or computes a wrong result.
// If `traces`, returns the longest trace of a warp in the first block, which has the tallest jobs.
Trace RunGrid(const Kernel& kernel, const Grid& grid, DeviceMemory& memory, bool traces);

}  // namespace keygrove::simulated
