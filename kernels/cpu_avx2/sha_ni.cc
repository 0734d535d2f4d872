// SHA-256 kernels on the SHA extensions, four hashes interleaved.
#include "kernels/cpu_avx2/sha_ni.h"

#include "kernels/algorithms/algorithms.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/make_lane_kernel.h"
#include "kernels/lanes/row_lanes.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {
namespace {

struct Target {
  KG_INLINE static RowBytes Shuffle(RowBytes bytes, RowBytes sources) {
    return RowBytes(_mm_shuffle_epi8(__m128i(bytes), __m128i(sources)));
  }
};

using Lanes = RowLanes<4, Target>;
using SerialHash = ShaNi<Lanes, Step::kOneHash>;
using XmssHash = ShaNi<Lanes, Step::kManyHashes>;

}  // namespace

LaneKernel ShaNiKernel(const LeafParams& params) {
  if (params.hash != HashFunction::kSha256) return {};
  LaneKernel kernel =
      SelectAmongSlhDsaAnd<MakeLaneKernel, SerialHash, VectorLanes<uint64_t, 2, Target>,
                           LmsLanes<SerialHash, 24>, LmsLanes<SerialHash, 32>,
                           XmssLanes<XmssHash, 24>, XmssLanes<XmssHash, 32>, GmssLanes<SerialHash>>(
          params);
  // As in BUILD. With the usual bound, wiping would take a twentieth of an LMS signature's time.
  kernel.frame_bytes = 12 * 1024;
  return kernel;
}

}  // namespace keygrove
