// Haraka on Arm's AES instructions, four hashes interleaved.
#include <arm_neon.h>

#include <cstdint>

#include "kernels/algorithms/haraka_lanes.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {
namespace {

// kernels/hash/haraka.h describes the interface.
struct ArmAes {
  using Vector = uint32_t __attribute__((vector_size(16)));
  static constexpr int kVectors = 4;

  // The instruction adds a key first. Where two rounds meet, GCC puts the earlier one's there.
  KG_INLINE static Vector Round(Vector x, Vector key) {
    return Vector(vaesmcq_u8(vaeseq_u8(uint8x16_t(x), uint8x16_t{}))) ^ key;
  }
  KG_INLINE static Vector UnpackLow(Vector x, Vector y) { return vzip1q_u32(x, y); }
  KG_INLINE static Vector UnpackHigh(Vector x, Vector y) { return vzip2q_u32(x, y); }
  KG_INLINE static Vector UpperHalves(Vector x, Vector y) {
    return Vector(vzip2q_u64(uint64x2_t(x), uint64x2_t(y)));
  }
};

}  // namespace

LaneKernel Aes128Kernel(const LeafParams& params) {
  using Algorithm = HarakaLanes<ArmAes, VectorLanes<uint32_t, AesBlocks<ArmAes>::kLanes, ArmAes>>;
  return Algorithm::Computes(params) ? MakeLaneKernel<Algorithm>::Get() : LaneKernel();
}

}  // namespace keygrove
