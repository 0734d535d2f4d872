// Arm's SHA-256 instructions. row_sha2.h describes the interface.
#pragma once

#include <arm_neon.h>

#include <cstdint>

#include "kernels/hash/inline.h"

namespace keygrove {

struct Sha256Unit {
  using Scalar = uint32_t;
  using Row = uint32_t __attribute__((vector_size(16)));
  static constexpr int kRounds = 64;

  KG_INLINE static Row FromMessage(Row row) { return row; }
  KG_INLINE static Row ToMessage(Row row) { return row; }

  // In assembly, so that the copy stays beside its use and the lanes keep their turns.
  KG_INLINE static void Rounds(Row (&state)[2], Row input) {
    Row old;
    asm volatile(
        "mov %[old].16b, %[abcd].16b\n"
        "sha256h %q[abcd], %q[efgh], %[input].4s\n"
        "sha256h2 %q[efgh], %q[old], %[input].4s"
        : [abcd] "+&w"(state[0]), [efgh] "+&w"(state[1]), [old] "=&w"(old)
        : [input] "w"(input));
  }

  // GCC moves intrinsics out of a loop where it can, but otherwise it often copies between the two.
  KG_INLINE static Row NextRow(const Row (&w)[4], int i, bool may_be_constant) {
    Row row = w[i];
    const Row w4 = w[(i + 1) % 4];
    const Row w8 = w[(i + 2) % 4];
    const Row w12 = w[(i + 3) % 4];
    if (may_be_constant) return vsha256su1q_u32(vsha256su0q_u32(row, w4), w8, w12);
    asm("sha256su0 %[row].4s, %[w4].4s\n"
        "sha256su1 %[row].4s, %[w8].4s, %[w12].4s"
        : [row] "+&w"(row)
        : [w4] "w"(w4), [w8] "w"(w8), [w12] "w"(w12));
    return row;
  }
};

}  // namespace keygrove
