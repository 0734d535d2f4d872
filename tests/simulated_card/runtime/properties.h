// What a card says of itself, and which launches fit it.
#pragma once

#include <cuda_runtime_api.h>

#include "tests/simulated_card/interpreter/kernel.h"
#include "tests/simulated_card/runtime/settings.h"

namespace keygrove::simulated {

// Card 3 has the UUID GPU-5eed0003-0405-0607-0809-0a0b0c0d0e0f, and the address 0000:13:00.0.
cudaDeviceProp PropertiesOf(int card, const Settings& settings);

// How many blocks a multiprocessor runs at once, by the toolkit's own calculator. Zero if a block
// has more threads, registers or shared memory than the kernel or the card allows.
int ResidentBlocks(const cudaDeviceProp& card, const Kernel& kernel, uint32_t block_size);

}  // namespace keygrove::simulated
