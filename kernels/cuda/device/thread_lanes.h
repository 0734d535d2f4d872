// The lane type of a GPU thread: one lane, with plain C++ twins for the device's intrinsics.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"

namespace keygrove {

#if defined(__CUDACC__)
// A one that the compiler cannot see through.
static __constant__ uint32_t opaque_one = 1;
#endif

// vector_lanes.h describes the interface.
template <class ScalarType>
struct ThreadLanes {
  using Scalar = ScalarType;
  using Word = Scalar;
  static constexpr int kLanes = 1;

  KG_INLINE static Word Splat(Scalar value) { return value; }
  KG_INLINE static Word Pack(const Scalar* values) { return values[0]; }
  KG_INLINE static void Unpack(Word word, Scalar* values) { values[0] = word; }

  KG_INLINE static Scalar Read(const uint8_t* bytes, bool big_endian) {
    Scalar value;
#if defined(__CUDA_ARCH__)
    // Volatile, so that what a kernel chooses to load again is not kept in registers instead.
    value = *reinterpret_cast<const volatile Scalar*>(bytes);
#else
    __builtin_memcpy(&value, __builtin_assume_aligned(bytes, sizeof(value)), sizeof(value));
#endif
    return big_endian ? ByteSwap(value) : value;
  }
  KG_INLINE static void Write(Scalar value, uint8_t* bytes, bool big_endian) {
    if (big_endian) value = ByteSwap(value);
#if defined(__CUDA_ARCH__)
    *reinterpret_cast<Scalar*>(bytes) = value;
#else
    __builtin_memcpy(__builtin_assume_aligned(bytes, sizeof(value)), &value, sizeof(value));
#endif
  }

  template <int kBytes>
  KG_INLINE static Word ShiftUp(Word x) {
    return x << (8 * kBytes);
  }
  template <int kBytes>
  KG_INLINE static Word ShiftDown(Word x) {
    return x >> (8 * kBytes);
  }

  // Rotations and logic fill the integer pipe, while the multiplier's pipe stands idle. Written as
  // a multiply-add, a sum runs there.
  KG_INLINE static Word Add(Word x, Word y) {
#if defined(__CUDA_ARCH__)
    if constexpr (sizeof(Scalar) == 4) return x * opaque_one + y;
#endif
    return x + y;
  }

  KG_INLINE static Word ShiftRight(Word x, int bits) { return x >> bits; }
  KG_INLINE static Word RotateRight(Word x, int bits) {
    return x >> bits | x << (8 * static_cast<int>(sizeof(Scalar)) - bits);
  }
  KG_INLINE static Word Xor3(Word x, Word y, Word z) { return x ^ y ^ z; }
  KG_INLINE static Word Choose(Word x, Word y, Word z) { return (x & y) ^ (~x & z); }
  KG_INLINE static Word Majority(Word x, Word y, Word z) { return (x & y) | (z & (x | y)); }
  KG_INLINE static Word XorAndNot(Word x, Word y, Word z) { return x ^ (~y & z); }

 private:
  KG_INLINE static uint32_t ByteSwap(uint32_t x) {
    return x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24;
  }
  KG_INLINE static uint64_t ByteSwap(uint64_t x) {
    return uint64_t{ByteSwap(static_cast<uint32_t>(x))} << 32 |
           ByteSwap(static_cast<uint32_t>(x >> 32));
  }
};

}  // namespace keygrove
