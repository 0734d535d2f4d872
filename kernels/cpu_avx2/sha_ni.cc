// SHA-256 kernels on the SHA extensions, four hashes interleaved.
#include "kernels/cpu_avx2/sha_ni.h"

#include "kernels/algorithms/lms_lanes.h"
#include "kernels/algorithms/xmss_lanes.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"

namespace keygrove {
namespace {

struct Target;
using Lanes = RowLanes<4, Target>;

// Most hashes of an XMSS chain step do not wait for each other, so a lag only costs there.
template <int kN>
LaneKernel KernelFor(Scheme scheme) {
  return scheme == Scheme::kLms ? MakeLaneKernel<LmsLanes<ShaNi<Lanes, 2>, kN>>::Get()
                                : MakeLaneKernel<XmssLanes<ShaNi<Lanes, 0>, kN>>::Get();
}

}  // namespace

LaneKernel ShaNiKernel(const LeafParams& params) {
  if (params.hash != HashFunction::kSha256) return {};
  return params.n == 24 ? KernelFor<24>(params.scheme) : KernelFor<32>(params.scheme);
}

}  // namespace keygrove
