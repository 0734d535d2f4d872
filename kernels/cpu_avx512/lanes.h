// Lanes of 512 bits. vector_lanes.h describes the interface.
#pragma once

#include <immintrin.h>

#include "kernels/hash/inline.h"
#include "kernels/lanes/vector_lanes.h"

namespace keygrove {

// The compiler finds the rotate instructions by itself, but not every ternary-logic one.
template <class Scalar, class Target>
struct Avx512Lanes : VectorLanes<Scalar, 64 / sizeof(Scalar), Target> {
  using Word = typename Avx512Lanes::VectorLanes::Word;

  KG_INLINE static Word RepeatQuarter(const Word& word, int quarter) {
    return Word(_mm512_broadcast_i32x4(reinterpret_cast<const __m128i*>(&word)[quarter]));
  }

  KG_INLINE static Word Xor3(Word x, Word y, Word z) { return Logic<kX ^ kY ^ kZ>(x, y, z); }
  KG_INLINE static Word Choose(Word x, Word y, Word z) {
    return Logic<(kX & kY) | (~kX & kZ)>(x, y, z);
  }
  KG_INLINE static Word Majority(Word x, Word y, Word z) {
    return Logic<(kX & kY) | (kX & kZ) | (kY & kZ)>(x, y, z);
  }
  KG_INLINE static Word XorAndNot(Word x, Word y, Word z) {
    return Logic<kX ^ (~kY & kZ)>(x, y, z);
  }

 private:
  // The inputs' columns in a truth table.
  static constexpr int kX = 0xf0;
  static constexpr int kY = 0xcc;
  static constexpr int kZ = 0xaa;

  template <int kTable>
  KG_INLINE static Word Logic(Word x, Word y, Word z) {
    // Both forms give the same bits, but a change of element type costs register copies.
    if constexpr (sizeof(Scalar) == 4) {
      return Word(_mm512_ternarylogic_epi32(__m512i(x), __m512i(y), __m512i(z), kTable));
    }
    return Word(_mm512_ternarylogic_epi64(__m512i(x), __m512i(y), __m512i(z), kTable));
  }
};

}  // namespace keygrove
