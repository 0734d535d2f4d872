#include "tests/simulated_card/runtime/properties.h"

#include <cuda_occupancy.h>

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "tests/simulated_card/interpreter/stop.h"

namespace keygrove::simulated {

cudaDeviceProp PropertiesOf(int card, const Settings& settings) {
  const Architecture& architecture = ArchitectureNumbered(settings.architecture);
  cudaDeviceProp properties = {};
  std::ranges::copy(absl::StrCat("Simulated sm_", architecture.number), properties.name);
  std::iota(std::begin(properties.uuid.bytes), std::end(properties.uuid.bytes), 0);
  std::ranges::copy(std::array{'\x5e', '\xed', '\0', static_cast<char>(card)},
                    properties.uuid.bytes);
  properties.pciBusID = 0x10 + card;
  properties.major = architecture.number / 10;
  properties.minor = architecture.number % 10;
  properties.totalGlobalMem = size_t{16} << 30;
  properties.multiProcessorCount = settings.multiprocessors;
  properties.warpSize = kLanes;
  properties.maxThreadsPerBlock = 1024;
  properties.maxThreadsPerMultiProcessor = architecture.threads_per_multiprocessor;
  properties.maxGridSize[0] = 0x7fffffff;
  properties.regsPerBlock = properties.regsPerMultiprocessor = 64 << 10;
  properties.sharedMemPerBlock = 48 << 10;
  properties.sharedMemPerMultiprocessor = architecture.shared_kib_per_multiprocessor << 10;
  properties.reservedSharedMemPerBlock = architecture.ReservedSharedBytes();
  properties.sharedMemPerBlockOptin =
      properties.sharedMemPerMultiprocessor - properties.reservedSharedMemPerBlock;
  return properties;
}

int ResidentBlocks(const cudaDeviceProp& card, const Kernel& kernel, uint32_t block_size) {
  const KernelFacts& facts = kernel.facts;
  if (block_size > facts.most_threads) return 0;
  const cudaOccDeviceProp properties(card);
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = static_cast<int>(facts.most_threads);
  function.numRegs = static_cast<int>(facts.registers);
  function.sharedSizeBytes =
      facts.shared_bytes - std::min(facts.shared_bytes, kernel.architecture.FirstSharedAddress());
  const cudaOccDeviceState state;
  cudaOccResult result = {};
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &function, &state,
                                              static_cast<int>(block_size),
                                              /*dynamicSmemSize=*/0) != CUDA_OCC_SUCCESS) {
    Stop(absl::StrCat("the occupancy calculator refuses ", kernel.name));
  }
  return result.activeBlocksPerMultiprocessor;
}

}  // namespace keygrove::simulated
