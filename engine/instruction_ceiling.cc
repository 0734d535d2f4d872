#include "engine/instruction_ceiling.h"

#include "absl/log/log.h"

namespace keygrove {
namespace {

// Counted in the chain loop of the avx512 kernel, without its moves.
constexpr int kOperationsInChainStep = 1513;

// Three shifts, three sums and two of three-way logic.
#define KG_VECTOR_ROW(a, b)                                                              \
  "vprold $7, %%zmm0, %%zmm2; vpaddd %%zmm0, %%zmm1, %%zmm3; vprold $9, %%zmm1, %%zmm4;" \
  "vpternlogd $0x96, %%zmm0, %%zmm1, %%zmm" #a                                           \
  "; vpaddd %%zmm0, %%zmm0, %%zmm5;"                                                     \
  "vpsrld $3, %%zmm0, %%zmm6; vpaddd %%zmm1, %%zmm1, %%zmm7;"                            \
  "vpternlogd $0xca, %%zmm0, %%zmm1, %%zmm" #b ";"

}  // namespace

bool HasInstructionCeiling(std::string_view backend, const LeafParams& params) {
  return (backend == "avx512" || backend == "avx512-x2") && params.scheme == Scheme::kLms &&
         params.hash == HashFunction::kSha256 && params.n == 32;
}

double RunBareVectorOperations() {
  constexpr int kTurns = 10'000'000;
#if defined(__x86_64__)
  for (int turn = 0; turn < kTurns; ++turn) {
    asm volatile(KG_VECTOR_ROW(8, 9) KG_VECTOR_ROW(10, 11) KG_VECTOR_ROW(12, 13)
                     KG_VECTOR_ROW(14, 15)::
                         : "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
                           "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
  }
  asm volatile("vzeroupper");
#else
  LOG(FATAL) << "only AVX-512 has an instruction ceiling";
#endif
  return 16.0 * 32 * kTurns / kOperationsInChainStep;
}

}  // namespace keygrove
