// Kernels on 128-bit generic vectors, which every x86-64 has: SHA-256 x4, SHA-512 and Keccak x2,
// SWIFFT x8.
#include <immintrin.h>

#include <cstdint>

#include "kernels/algorithms/algorithms.h"
#include "kernels/algorithms/swifft_lanes.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"
#include "kernels/lanes/make_swifft_kernel.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {
namespace {

struct Target;

struct Words128 {
  using Vector = int16_t __attribute__((vector_size(16)));

  KG_INLINE static Vector MultiplyHigh(Vector x, Vector y) {
    return Vector(_mm_mulhi_epi16(__m128i(x), __m128i(y)));
  }
  KG_INLINE static Vector Repeat(uint32_t pair) {
    return Vector(_mm_set1_epi32(static_cast<int>(pair)));
  }
};

}  // namespace

LaneKernel PortableKernel(const LeafParams& params) {
  if (params.hash == HashFunction::kSwifft)
    return MakeSwifftKernel<SwifftLanes<Words128>>::Get(params);
  return SelectAlgorithm<MakeLaneKernel, VectorLanes<uint32_t, 4, Target>,
                         VectorLanes<uint64_t, 2, Target>>(params);
}

}  // namespace keygrove
