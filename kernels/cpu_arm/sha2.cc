// SHA-256 kernels on Arm's instructions, four hashes interleaved.
#include "kernels/algorithms/algorithms.h"
#include "kernels/cpu_arm/entry_points.h"
#include "kernels/cpu_arm/neon_lanes.h"
#include "kernels/cpu_arm/row_sha2.h"
#include "kernels/cpu_arm/sha256_unit.h"
#include "kernels/lanes/make_lane_kernel.h"

namespace keygrove {
namespace {

struct Target;
using Rows = RowLanes<4, NeonRows<Target>>;
using Sha256 = RowSha2<Rows, Sha256Unit, /*kStreams=*/4>;
// An XMSS step keeps a key and a value in registers while it hashes.
using XmssHash = RowSha2<Rows, Sha256Unit, /*kStreams=*/2>;

}  // namespace

LaneKernel ArmSha2Kernel(const LeafParams& params) {
  if (params.hash != HashFunction::kSha256) return {};
  return SelectAmongSlhDsaAnd<MakeLaneKernel, Sha256, NeonLanes<uint64_t, Target>,
                              LmsLanes<Sha256, 24>, LmsLanes<Sha256, 32>, XmssLanes<XmssHash, 24>,
                              XmssLanes<XmssHash, 32>, GmssLanes<Sha256>>(params);
}

}  // namespace keygrove
