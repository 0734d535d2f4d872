// Haraka on VAES with 256-bit vectors, four hashes at once.
#include <immintrin.h>

#include <cstdint>

#include "kernels/algorithms/haraka_lanes.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {
namespace {

// kernels/hash/haraka.h describes the interface.
struct Aes256 {
  using Vector = uint32_t __attribute__((vector_size(32)));
  static constexpr int kVectors = 2;

  KG_INLINE static Vector Round(Vector x, Vector key) {
    return Vector(_mm256_aesenc_epi128(__m256i(x), __m256i(key)));
  }
  KG_INLINE static Vector UnpackLow(Vector x, Vector y) {
    return Vector(_mm256_unpacklo_epi32(__m256i(x), __m256i(y)));
  }
  KG_INLINE static Vector UnpackHigh(Vector x, Vector y) {
    return Vector(_mm256_unpackhi_epi32(__m256i(x), __m256i(y)));
  }
  KG_INLINE static Vector UpperHalves(Vector x, Vector y) {
    return Vector(_mm256_unpackhi_epi64(__m256i(x), __m256i(y)));
  }
};

}  // namespace

LaneKernel Aes256Kernel(const LeafParams& params) {
  using Algorithm = HarakaLanes<Aes256, VectorLanes<uint32_t, AesBlocks<Aes256>::kLanes, Aes256>>;
  return Algorithm::Computes(params) ? MakeLaneKernel<Algorithm>::Get() : LaneKernel();
}

}  // namespace keygrove
