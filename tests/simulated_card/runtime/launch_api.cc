// The runtime's calls that load and launch kernels.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <utility>

#include "tests/simulated_card/interpreter/stop.h"
#include "tests/simulated_card/runtime/calls.h"
#include "tests/simulated_card/runtime/properties.h"

namespace keygrove::simulated {
namespace {

void RequireNoDynamicSharedMemory(size_t bytes) {
  if (bytes != 0) Stop("dynamic shared memory is not simulated");
}

cudaError_t CheckShape(const cudaDeviceProp& card, const Kernel& kernel, dim3 grid, dim3 block) {
  if (grid.y != 1 || grid.z != 1 || block.y != 1 || block.z != 1) {
    Stop("only launches of one dimension are simulated");
  }
  if (grid.x == 0 || std::cmp_greater(grid.x, card.maxGridSize[0]) || block.x == 0 ||
      std::cmp_greater(block.x, card.maxThreadsPerBlock)) {
    return cudaErrorInvalidConfiguration;
  }
  return ResidentBlocks(card, kernel, block.x) > 0 ? cudaSuccess : cudaErrorLaunchOutOfResources;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the parameters have the names in the runtime's
// header.
extern "C" {

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, const void* func,
                                                          int blockSize, size_t dynamicSMemSize) {
  return OnCurrentCard([&](Card& card) {
    RequireNoDynamicSharedMemory(dynamicSMemSize);
    const Kernel* kernel = Machine::Get().FindKernel(func);
    if (kernel == nullptr) return cudaErrorInvalidDeviceFunction;
    if (blockSize <= 0) return cudaErrorInvalidValue;
    *numBlocks = std::min(ResidentBlocks(card.properties(), *kernel, blockSize),
                          Machine::Get().settings().most_resident_blocks);
    return cudaSuccess;
  });
}

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args,
                             size_t sharedMem, cudaStream_t stream) {
  return OnStream(stream, [&](Card& card, Stream& queue) {
    RequireNoDynamicSharedMemory(sharedMem);
    Machine& machine = Machine::Get();
    if (&card != &machine.CurrentCard()) return cudaErrorInvalidResourceHandle;
    const Kernel* kernel = machine.FindKernel(func);
    if (kernel == nullptr) return cudaErrorInvalidDeviceFunction;
    const cudaError_t error = CheckShape(card.properties(), *kernel, gridDim, blockDim);
    if (error != cudaSuccess) return error;

    Grid grid = {gridDim.x, blockDim.x, {}};
    for (const KernelFacts::Parameter& parameter : kernel->facts.parameters) {
      grid.arguments.emplace_back(static_cast<const char*>(*args++), parameter.size);
    }
    machine.CountAsLaunched(func);
    return card.Launch(queue, *kernel, std::move(grid));
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace keygrove::simulated
