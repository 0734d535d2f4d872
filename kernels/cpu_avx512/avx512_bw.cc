// SWIFFT x32, on AVX-512's instructions for 16-bit words.
#include <immintrin.h>

#include <cstdint>

#include "kernels/algorithms/swifft_lanes.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_swifft_kernel.h"

namespace keygrove {
namespace {

struct Words512 {
  using Vector = int16_t __attribute__((vector_size(64)));

  KG_INLINE static Vector MultiplyHigh(Vector x, Vector y) {
    return Vector(_mm512_mulhi_epi16(__m512i(x), __m512i(y)));
  }
  KG_INLINE static Vector Repeat(uint32_t pair) {
    return Vector(_mm512_set1_epi32(static_cast<int>(pair)));
  }
};

}  // namespace

LaneKernel Avx512BwKernel(const LeafParams& params) {
  return MakeSwifftKernel<SwifftLanes<Words512>>::Get(params);
}

}  // namespace keygrove
