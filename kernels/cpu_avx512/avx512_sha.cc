// LMS, SLH-DSA and GMSS kernels for SHA-256 on AVX-512 and the SHA extensions together. XMSS's
// chain loop would outgrow the instruction caches, and measures slower than on AVX-512 alone.
#include <cstdint>

#include "kernels/algorithms/algorithms.h"
#include "kernels/cpu_avx512/lanes.h"
#include "kernels/cpu_avx512/mixed_sha256.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"

namespace keygrove {
namespace {

struct Target;
using Hash = MixedSha256<Avx512Lanes<uint32_t, Target>>;

}  // namespace

LaneKernel Avx512ShaKernel(const LeafParams& params) {
  if (params.hash != HashFunction::kSha256) return {};
  return SelectAmongSlhDsaAnd<MakeLaneKernel, Hash, Avx512Lanes<uint64_t, Target>,
                              LmsLanes<Hash, 24>, LmsLanes<Hash, 32>, GmssLanes<Hash>>(params);
}

}  // namespace keygrove
