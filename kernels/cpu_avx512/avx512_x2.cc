// LMS, XMSS and SLH-DSA kernels for SHA-2 on two AVX-512 vectors: SHA-256 x32 and SHA-512 x16.
#include <cstdint>

#include "kernels/algorithms/algorithms.h"
#include "kernels/cpu_avx512/lanes.h"
#include "kernels/cpu_avx512/twin_lanes.h"
#include "kernels/cpu_avx512/twin_sha2.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"

namespace keygrove {
namespace {

struct Target;
using Lanes32 = TwinLanes<Avx512Lanes<uint32_t, Target>>;
using Vector64 = Avx512Lanes<uint64_t, Target>;
using Sha256 = TwinSha2<Lanes32>;
using CompactSha256 = CompactTwinSha2<Lanes32>;

LaneKernel Select(const LeafParams& params) {
  if (params.hash == HashFunction::kSha512) {
    return SelectAmong<MakeLaneKernel, XmssLanes<CompactTwinSha2<TwinLanes<Vector64>>, 64>>(params);
  }
  if (params.hash != HashFunction::kSha256) return {};
  return SelectAmongSlhDsaAnd<MakeLaneKernel, Sha256, Vector64, LmsLanes<Sha256, 24>,
                              LmsLanes<Sha256, 32>, XmssLanes<CompactSha256, 24>,
                              XmssLanes<CompactSha256, 32>>(params);
}

}  // namespace

LaneKernel Avx512x2Kernel(const LeafParams& params) {
  LaneKernel kernel = Select(params);
  kernel.frame_bytes = 96 * 1024;  // BUILD has the compiler enforce this.
  return kernel;
}

}  // namespace keygrove
