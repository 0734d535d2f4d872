// Lane types that divide the work otherwise between a card's ALU and its multiplier.
#pragma once

#include <cstdint>

#include "kernels/cuda/halves.h"
#include "kernels/cuda/thread_lanes.h"
#include "kernels/hash/inline.h"

namespace keygrove {

#if defined(__CUDACC__)
// The compiler cannot see these, and so cannot turn a product back into a shift.
static __constant__ uint32_t opaque_powers[32] = {
    1U << 0,  1U << 1,  1U << 2,  1U << 3,  1U << 4,  1U << 5,  1U << 6,  1U << 7,
    1U << 8,  1U << 9,  1U << 10, 1U << 11, 1U << 12, 1U << 13, 1U << 14, 1U << 15,
    1U << 16, 1U << 17, 1U << 18, 1U << 19, 1U << 20, 1U << 21, 1U << 22, 1U << 23,
    1U << 24, 1U << 25, 1U << 26, 1U << 27, 1U << 28, 1U << 29, 1U << 30, 1U << 31};
#endif

// The high half is x shifted right by 1 to 31 bits, and the low half holds the bits shifted out.
KG_INLINE uint64_t ShiftByProduct(uint32_t x, int bits) {
#if defined(__CUDA_ARCH__)
  // From C++, nvcc would widen the factor outside the loop, and then multiply by both its halves.
  uint64_t product = 0;
  asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(x), "r"(opaque_powers[32 - bits]));
  return product;
#else
  return uint64_t{x} * (uint32_t{1} << (32 - bits));
#endif
}

// SHA-256 with nothing moved to the multiplier, unless the compiler chooses to.
struct PlainSums : ThreadLanes<uint32_t> {
  KG_INLINE static Word Add(Word x, Word y) { return x + y; }
};

// SHA-256 with the message schedule's shifts on the multiplier.
struct MultipliedShifts : ThreadLanes<uint32_t> {
  KG_INLINE static Word ShiftRight(Word x, int bits) { return HighHalf(ShiftByProduct(x, bits)); }
};

// The same, and one of the schedule's four rotations too.
struct MultipliedRotation : MultipliedShifts {
  KG_INLINE static Word RotateRight(Word x, int bits) {
    if (bits != 7) return MultipliedShifts::RotateRight(x, bits);
    const uint64_t parts = ShiftByProduct(x, bits);
    return Add(HighHalf(parts), LowHalf(parts));
  }
};

// Keccak with kCount of rho's 24 rotations on the multiplier.
template <int kCount>
struct MultipliedRho : KeccakLanes {
  KG_INLINE static Word RotateRight(Word x, int bits) {
    // So many of rho's offsets, as rotations to the right, lie below these bounds. None is 0 or 32.
    static_assert(kCount == 9 || kCount == 18);
    if (bits >= (kCount == 9 ? 28 : 54)) return KeccakLanes::RotateRight(x, bits);
    const uint64_t high = ShiftByProduct(bits < 32 ? HighHalf(x) : LowHalf(x), bits % 32);
    const uint64_t low = ShiftByProduct(bits < 32 ? LowHalf(x) : HighHalf(x), bits % 32);
    using Half = ThreadLanes<uint32_t>;
    return FromHalves(Half::Add(HighHalf(high), LowHalf(low)),
                      Half::Add(HighHalf(low), LowHalf(high)));
  }
};

}  // namespace keygrove
