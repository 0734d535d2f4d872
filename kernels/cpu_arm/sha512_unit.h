// Arm's SHA-512 instructions. row_sha2.h describes the interface.
#pragma once

#include <arm_neon.h>

#include <cstdint>

#include "kernels/hash/inline.h"

namespace keygrove {

struct Sha512Unit {
  using Scalar = uint64_t;
  using Row = uint64_t __attribute__((vector_size(16)));
  using MessageRow = uint32_t __attribute__((vector_size(16)));
  static constexpr int kRounds = 80;

  // Messages stay in SHA-256's rows, so that a scheme can mix the two hashes.
  KG_INLINE static Row FromMessage(MessageRow row) { return Row(vrev64q_u32(row)); }
  KG_INLINE static MessageRow ToMessage(Row row) { return vrev64q_u32(MessageRow(row)); }

  KG_INLINE static void Rounds(Row (&state)[4], Row input) {
    const Row ab = state[0];
    const Row cd = state[1];
    const Row ef = state[2];
    const Row gh = state[3];
    const Row t1 = vsha512hq_u64(Across(input, input) + gh, Across(ef, gh), Across(cd, ef));
    state[2] = cd + t1;
    state[0] = vsha512h2q_u64(t1, cd, ab);
    state[1] = ab;
    state[3] = ef;
  }

  KG_INLINE static Row NextRow(const Row (&w)[8], int i, bool /*may_be_constant*/) {
    return vsha512su1q_u64(vsha512su0q_u64(w[i], w[(i + 1) % 8]), w[(i + 7) % 8],
                           Across(w[(i + 4) % 8], w[(i + 5) % 8]));
  }

 private:
  // The second word of `x`, and the first of `y`.
  KG_INLINE static Row Across(Row x, Row y) { return vextq_u64(x, y, 1); }
};

}  // namespace keygrove
