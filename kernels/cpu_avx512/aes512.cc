// Haraka on VAES with 512-bit vectors, sixteen hashes at once.
#include <immintrin.h>

#include <cstdint>

#include "kernels/algorithms/haraka_lanes.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {
namespace {

// kernels/hash/haraka.h describes the interface.
struct Aes512 {
  using Vector = uint32_t __attribute__((vector_size(64)));
  static constexpr int kVectors = 4;

  KG_INLINE static Vector Round(Vector x, Vector key) {
    return Vector(_mm512_aesenc_epi128(__m512i(x), __m512i(key)));
  }
  KG_INLINE static Vector UnpackLow(Vector x, Vector y) {
    return Vector(_mm512_unpacklo_epi32(__m512i(x), __m512i(y)));
  }
  KG_INLINE static Vector UnpackHigh(Vector x, Vector y) {
    return Vector(_mm512_unpackhi_epi32(__m512i(x), __m512i(y)));
  }
  KG_INLINE static Vector UpperHalves(Vector x, Vector y) {
    return Vector(_mm512_unpackhi_epi64(__m512i(x), __m512i(y)));
  }
};

}  // namespace

LaneKernel Aes512Kernel(const LeafParams& params) {
  using Algorithm = HarakaLanes<Aes512, VectorLanes<uint32_t, AesBlocks<Aes512>::kLanes, Aes512>>;
  return Algorithm::Computes(params) ? MakeLaneKernel<Algorithm>::Get() : LaneKernel();
}

}  // namespace keygrove
