// AVX2 kernels: SHA-256 x8, SHA-512 and Keccak x4.
#include <cstdint>

#include "kernels/algorithms/algorithms.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {
namespace {

struct Target;

}  // namespace

LaneKernel Avx2Kernel(const LeafParams& params) {
  return SelectAlgorithm<MakeLaneKernel, VectorLanes<uint32_t, 8, Target>,
                         VectorLanes<uint64_t, 4, Target>>(params);
}

}  // namespace keygrove
