// Kernels on plain NEON, which every Arm server has: SHA-256 x4, SHA-512 and Keccak x2, SWIFFT x8.
#include <arm_neon.h>

#include <cstdint>

#include "kernels/algorithms/algorithms.h"
#include "kernels/algorithms/swifft_lanes.h"
#include "kernels/cpu_arm/neon_lanes.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"
#include "kernels/lanes/make_swifft_kernel.h"

namespace keygrove {
namespace {

struct Target;

struct NeonWords {
  using Vector = int16_t __attribute__((vector_size(16)));

  // The instruction doubles the product. It saturates only if both factors are -2^15, and SWIFFT's
  // second one is always small.
  KG_INLINE static Vector MultiplyHigh(Vector x, Vector y) { return vqdmulhq_s16(x, y) >> 1; }
  KG_INLINE static Vector Repeat(uint32_t pair) { return Vector(vdupq_n_u32(pair)); }
};

}  // namespace

LaneKernel PortableKernel(const LeafParams& params) {
  if (params.hash == HashFunction::kSwifft)
    return MakeSwifftKernel<SwifftLanes<NeonWords>>::Get(params);
  return SelectAlgorithm<MakeLaneKernel, NeonLanes<uint32_t, Target>, NeonLanes<uint64_t, Target>>(
      params);
}

}  // namespace keygrove
