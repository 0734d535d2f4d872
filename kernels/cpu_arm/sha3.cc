// Kernels on the instructions that Armv8.2 adds: SHA-512 in four lanes, and Keccak x2.
#include "kernels/algorithms/algorithms.h"
#include "kernels/cpu_arm/entry_points.h"
#include "kernels/cpu_arm/row_sha2.h"
#include "kernels/cpu_arm/sha256_unit.h"
#include "kernels/cpu_arm/sha512_unit.h"
#include "kernels/lanes/make_lane_kernel.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {
namespace {

struct Target;
using Rows = RowLanes<4, NeonRows<Target>>;
using Sha256 = RowSha2<Rows, Sha256Unit, /*kStreams=*/4>;
using Sha512 = RowSha2<Rows, Sha512Unit, /*kStreams=*/2>;

// A Neoverse core runs the SHA-3 instructions in only one of its vector units. They are therefore
// kept for the rotations, where XAR does the work of three instructions. GCC would also make EOR3
// and BCAX, which each save only one, so it is not shown what it could join.
struct KeccakLanes : VectorLanes<uint64_t, 2, Target> {
  KG_INLINE static Word Xor(Word x, Word y) {
    Word sum;
    asm("eor %0.16b, %1.16b, %2.16b" : "=w"(sum) : "w"(x), "w"(y));
    return sum;
  }
  KG_INLINE static Word Xor3(Word x, Word y, Word z) { return Xor(x, y) ^ z; }
  KG_INLINE static Word XorAndNot(Word x, Word y, Word z) {
    Word masked;
    asm("bic %0.16b, %1.16b, %2.16b" : "=w"(masked) : "w"(z), "w"(y));
    return Xor(x, masked);
  }
};

}  // namespace

LaneKernel ArmSha3Kernel(const LeafParams& params) {
  using Shake = Shake256<KeccakLanes>;
  switch (params.hash) {
    case HashFunction::kSha256:
      return SelectAmong<MakeLaneKernel, SlhDsaLanes<Sha256, 24, Sha512>,
                         SlhDsaLanes<Sha256, 32, Sha512>>(params);
    case HashFunction::kSha512:
      return SelectAmong<MakeLaneKernel, XmssLanes<Sha512, 64>>(params);
    case HashFunction::kShake128:
      return SelectAmong<MakeLaneKernel, XmssLanes<Shake128<KeccakLanes>, 32>>(params);
    case HashFunction::kShake256:
      return SelectAmong<MakeLaneKernel, LmsLanes<Shake, 24>, LmsLanes<Shake, 32>,
                         XmssLanes<Shake, 24>, XmssLanes<Shake, 32>, XmssLanes<Shake, 64>,
                         SlhDsaLanes<Shake, 16>, SlhDsaLanes<Shake, 24>, SlhDsaLanes<Shake, 32>>(
          params);
    default:
      return {};
  }
}

}  // namespace keygrove
