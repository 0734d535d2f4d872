// A card's registers have 32 bits, so it works on a 64-bit word in halves. Left to itself, nvcc
// regroups Keccak's logic and splits its rotations into more instructions than these take.
//
// Each instruction has a twin for the host, through which the tests check the code around it.
#pragma once

#include <cstdint>

#include "kernels/cuda/device/thread_lanes.h"
#include "kernels/hash/inline.h"

namespace keygrove {

KG_INLINE uint32_t LowHalf(uint64_t x) { return static_cast<uint32_t>(x); }
KG_INLINE uint32_t HighHalf(uint64_t x) { return static_cast<uint32_t>(x >> 32); }
KG_INLINE uint64_t FromHalves(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

// The inputs' columns in a truth table, as the PTX manual gives them for lop3.
inline constexpr uint32_t kTableX = 0xf0;
inline constexpr uint32_t kTableY = 0xcc;
inline constexpr uint32_t kTableZ = 0xaa;

template <uint32_t kTable>
KG_INLINE uint32_t Logic(uint32_t x, uint32_t y, uint32_t z) {
  uint32_t result = 0;
#if defined(__CUDA_ARCH__)
  asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(x), "r"(y), "r"(z), "n"(kTable));
#else
  for (uint32_t row = 0; row < 8; ++row) {
    const auto matching = [&](uint32_t input, uint32_t column) {
      return (column >> row) % 2 == 1 ? input : ~input;
    };
    if ((kTable >> row) % 2 == 1) {
      result |= matching(x, kTableX) & matching(y, kTableY) & matching(z, kTableZ);
    }
  }
#endif
  return result;
}

// The low half of the two, shifted right by fewer than 32 bits.
KG_INLINE uint32_t FunnelRight(uint32_t high, uint32_t low, int bits) {
#if defined(__CUDA_ARCH__)
  return __funnelshift_r(low, high, bits);
#else
  return LowHalf(FromHalves(high, low) >> bits);
#endif
}

struct ByHalves {
  KG_INLINE static uint64_t RotateRight(uint64_t x, int bits) {
    const uint32_t top = bits < 32 ? HighHalf(x) : LowHalf(x);
    const uint32_t bottom = bits < 32 ? LowHalf(x) : HighHalf(x);
    return FromHalves(FunnelRight(bottom, top, bits % 32), FunnelRight(top, bottom, bits % 32));
  }
  KG_INLINE static uint64_t Xor3(uint64_t x, uint64_t y, uint64_t z) {
    return OnBoth<kTableX ^ kTableY ^ kTableZ>(x, y, z);
  }
  KG_INLINE static uint64_t XorAndNot(uint64_t x, uint64_t y, uint64_t z) {
    return OnBoth<kTableX ^ (~kTableY & kTableZ)>(x, y, z);
  }

 private:
  template <uint32_t kTable>
  KG_INLINE static uint64_t OnBoth(uint64_t x, uint64_t y, uint64_t z) {
    return FromHalves(Logic<kTable>(HighHalf(x), HighHalf(y), HighHalf(z)),
                      Logic<kTable>(LowHalf(x), LowHalf(y), LowHalf(z)));
  }
};

// For Keccak alone: SHA-512 takes more instructions and registers in halves. On the host, whole
// words keep the emulator several times as fast.
struct KeccakLanes : ThreadLanes<uint64_t> {
#if defined(__CUDA_ARCH__)
  KG_INLINE static Word RotateRight(Word x, int bits) { return ByHalves::RotateRight(x, bits); }
  KG_INLINE static Word Xor3(Word x, Word y, Word z) { return ByHalves::Xor3(x, y, z); }
  KG_INLINE static Word XorAndNot(Word x, Word y, Word z) { return ByHalves::XorAndNot(x, y, z); }
#endif
};

}  // namespace keygrove
