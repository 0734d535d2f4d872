// Kernels on 128-bit generic vectors, which every x86-64 has: SHA-256 x4, SHA-512 and Keccak x2.
#include <cstdint>

#include "kernels/algorithms/algorithms.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {
namespace {

struct Target;

}  // namespace

LaneKernel PortableKernel(const LeafParams& params) {
  return SelectAlgorithm<MakeLaneKernel, VectorLanes<uint32_t, 4, Target>,
                         VectorLanes<uint64_t, 2, Target>>(params);
}

}  // namespace keygrove
