// SHA-256 kernels on the SHA extensions, four hashes interleaved.
#include "kernels/cpu_avx2/sha_ni.h"

#include "kernels/algorithms/algorithms.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {
namespace {

struct Target;
using Lanes = RowLanes<4, Target>;

// Each hash of an LMS or SLH-DSA chain needs the result of the one before it. Half of the lanes
// therefore run two rows (eight rounds) behind, which keeps the SHA unit busy while the others
// prepare their next message. Most hashes of an XMSS step are independent, so that delay would only
// slow XMSS, and it has none.
using SerialHash = ShaNi<Lanes, 2>;
using XmssHash = ShaNi<Lanes, 0>;

}  // namespace

LaneKernel ShaNiKernel(const LeafParams& params) {
  if (params.hash != HashFunction::kSha256) return {};
  return SelectAmongSlhDsaAnd<MakeLaneKernel, SerialHash, VectorLanes<uint64_t, 2, Target>,
                              LmsLanes<SerialHash, 24>, LmsLanes<SerialHash, 32>,
                              XmssLanes<XmssHash, 24>, XmssLanes<XmssHash, 32>>(params);
}

}  // namespace keygrove
