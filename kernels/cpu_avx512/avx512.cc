// AVX-512 kernels: SHA-256 x16, SHA-512 and Keccak x8.
#include <cstdint>

#include "kernels/algorithms/algorithms.h"
#include "kernels/cpu_avx512/lanes.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"

namespace keygrove {
namespace {

struct Target;

}  // namespace

// One 512-bit vector is hashed at a time. avx512_x2.cc's two gain nothing on Zen 4 and are 5%
// slower on a Xeon (family 6, model 85). 256-bit vectors with AVX-512's instructions are no faster.
LaneKernel Avx512Kernel(const LeafParams& params) {
  return SelectAlgorithm<MakeLaneKernel, Avx512Lanes<uint32_t, Target>,
                         Avx512Lanes<uint64_t, Target>>(params);
}

}  // namespace keygrove
