// AVX2 kernels: SHA-256 x8, SHA-512 and Keccak x4, SWIFFT x16.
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

struct Words256 {
  using Vector = int16_t __attribute__((vector_size(32)));

  KG_INLINE static Vector MultiplyHigh(Vector x, Vector y) {
    return Vector(_mm256_mulhi_epi16(__m256i(x), __m256i(y)));
  }
  KG_INLINE static Vector Repeat(uint32_t pair) {
    return Vector(_mm256_set1_epi32(static_cast<int>(pair)));
  }
};

}  // namespace

LaneKernel Avx2Kernel(const LeafParams& params) {
  if (params.hash == HashFunction::kSwifft)
    return MakeSwifftKernel<SwifftLanes<Words256>>::Get(params);
  return SelectAlgorithm<MakeLaneKernel, VectorLanes<uint32_t, 8, Target>,
                         VectorLanes<uint64_t, 4, Target>>(params);
}

}  // namespace keygrove
