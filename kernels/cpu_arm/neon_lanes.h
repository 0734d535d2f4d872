// Vector lanes in one of NEON's registers.
#pragma once

#include "kernels/hash/inline.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {

template <class Scalar, class Target>
struct NeonLanes : VectorLanes<Scalar, 16 / sizeof(Scalar), Target> {
  using Word = typename NeonLanes::VectorLanes::Word;

  // GCC would shift and accumulate, which has twice the latency of shifting and inserting.
  KG_INLINE static Word RotateRight(Word x, int bits) {
    if (__builtin_constant_p(x[0])) return NeonLanes::VectorLanes::RotateRight(x, bits);
    Word rotated = x << (8 * static_cast<int>(sizeof(Scalar)) - bits);
    // NOLINTNEXTLINE(bugprone-branch-clone): the check does not read the assembly.
    if constexpr (sizeof(Scalar) == 4) {
      asm("sri %0.4s, %1.4s, %2" : "+w"(rotated) : "w"(x), "i"(bits));
    } else {
      asm("sri %0.2d, %1.2d, %2" : "+w"(rotated) : "w"(x), "i"(bits));
    }
    return rotated;
  }
};

}  // namespace keygrove
