#include <cstdint>

#include "tests/simulated_card/sample_kernels.h"

namespace keygrove::simulated {

__global__ void __launch_bounds__(kSampleBlockSize) Copy(const uint32_t* from, uint32_t* to) {
  const uint32_t id = blockIdx.x * blockDim.x + threadIdx.x;
  to[id] = from[id];
}

template <bool kWithBarrier>
__global__ void __launch_bounds__(kSampleBlockSize) Reverse(uint32_t* between, uint32_t* to) {
  between[threadIdx.x] = threadIdx.x;
  if constexpr (kWithBarrier) __syncthreads();
  to[threadIdx.x] = between[blockDim.x - 1 - threadIdx.x];
}

__global__ void __launch_bounds__(kSampleBlockSize) Share(uint32_t index, uint32_t* to) {
  __shared__ uint32_t words[2 * kSampleBlockSize];
  words[threadIdx.x] = threadIdx.x;
  __syncthreads();
  to[threadIdx.x] = words[index];
}

const void* CopyKernel() { return reinterpret_cast<const void*>(&Copy); }

const void* ReverseKernel(bool with_barrier) {
  return reinterpret_cast<const void*>(with_barrier ? &Reverse<true> : &Reverse<false>);
}

const void* SharedKernel() { return reinterpret_cast<const void*>(&Share); }

}  // namespace keygrove::simulated
