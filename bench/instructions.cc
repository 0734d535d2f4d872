#include "bench/instructions.h"

namespace keygrove {
namespace {

constexpr int kInstructionTurns = 250'000;  // Each is a compression of four hashes.

// Four rounds on the state in two registers. The round instruction takes its input from xmm0.
#define KG_BARE_ROW(a, b) \
  "sha256rnds2 %%xmm" #a ", %%xmm" #b "; sha256rnds2 %%xmm" #b ", %%xmm" #a ";"
#define KG_ROW(a, b)                               \
  "movdqa %%xmm11, %%xmm0; paddd %%xmm10, %%xmm0;" \
  "sha256rnds2 %%xmm" #a ", %%xmm" #b              \
  ";"                                              \
  "pshufd $14, %%xmm0, %%xmm0;"                    \
  "sha256rnds2 %%xmm" #b ", %%xmm" #a ";"
#define KG_SCHEDULE_ROW                                    \
  "movdqa %%xmm11, %%xmm9; sha256msg1 %%xmm10, %%xmm9;"    \
  "movdqa %%xmm11, %%xmm12; palignr $4, %%xmm10, %%xmm12;" \
  "paddd %%xmm12, %%xmm9; sha256msg2 %%xmm10, %%xmm9;"

// Runs `code` for each of a compression's sixteen rows.
#define KG_RUN_ROWS(code)                                                                      \
  for (int row = 0; row < 16 * kInstructionTurns; ++row) {                                     \
    asm volatile(code ::                                                                       \
                     : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                       "xmm9", "xmm12");                                                       \
  }

}  // namespace

Workload ShaRoundsAlone() {
  return [] {
    KG_RUN_ROWS(KG_BARE_ROW(1, 2) KG_BARE_ROW(3, 4) KG_BARE_ROW(5, 6) KG_BARE_ROW(7, 8))
    return 4.0 * kInstructionTurns;
  };
}

// The schedule computes twelve of the sixteen rows.
Workload ShaInstructions() {
  return [] {
    KG_RUN_ROWS(KG_ROW(1, 2) KG_SCHEDULE_ROW KG_ROW(3, 4) KG_SCHEDULE_ROW KG_ROW(5, 6)
                    KG_SCHEDULE_ROW KG_ROW(7, 8))
    return 4.0 * kInstructionTurns;
  };
}

}  // namespace keygrove
