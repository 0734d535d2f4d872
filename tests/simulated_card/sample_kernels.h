// Small kernels on which the simulated card's own rules are tested. Each is for cudaLaunchKernel.
#pragma once

namespace keygrove::simulated {

inline constexpr int kSampleBlockSize = 128;  // Their launch bound.

// (const uint32_t* from, uint32_t* to): each thread copies the word of its number.
const void* CopyKernel();

// (uint32_t* between, uint32_t* to): each thread of one block leaves its number in `between`, and
// stores that of the opposite thread in `to`.
const void* ReverseKernel(bool with_barrier);

// (uint32_t index, uint32_t* to): a block has two words of shared memory for each thread, and
// writes the first half. Each thread then stores the word at `index`.
const void* SharedKernel();

}  // namespace keygrove::simulated
