// Haraka on AES-NI, two hashes interleaved.
#include <immintrin.h>

#include <cstdint>

#include "kernels/algorithms/haraka_lanes.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {
namespace {

// kernels/hash/haraka.h describes the interface.
struct Aes128 {
  using Vector = uint32_t __attribute__((vector_size(16)));
  static constexpr int kVectors = 2;

  KG_INLINE static Vector Round(Vector x, Vector key) {
    return Vector(_mm_aesenc_si128(__m128i(x), __m128i(key)));
  }
  KG_INLINE static Vector UnpackLow(Vector x, Vector y) {
    return Vector(_mm_unpacklo_epi32(__m128i(x), __m128i(y)));
  }
  KG_INLINE static Vector UnpackHigh(Vector x, Vector y) {
    return Vector(_mm_unpackhi_epi32(__m128i(x), __m128i(y)));
  }
  KG_INLINE static Vector UpperHalves(Vector x, Vector y) {
    return Vector(_mm_unpackhi_epi64(__m128i(x), __m128i(y)));
  }
};

}  // namespace

LaneKernel Aes128Kernel(const LeafParams& params) {
  using Algorithm = HarakaLanes<Aes128, VectorLanes<uint32_t, AesBlocks<Aes128>::kLanes, Aes128>>;
  return Algorithm::Computes(params) ? MakeLaneKernel<Algorithm>::Get() : LaneKernel();
}

}  // namespace keygrove
