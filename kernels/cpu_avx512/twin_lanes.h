// Twice the lanes of another lane type, in two vectors that take every operation in turn. Where an
// operation's result takes two cycles, as on Zen 5, one vector's hash cannot fill the units.
// vector_lanes.h describes the interface. Keccak has work enough in one vector, and is slower in
// two.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"

namespace keygrove {

template <class HalfType>
struct TwinLanes {
  using Half = HalfType;
  using Scalar = typename Half::Scalar;
  static constexpr int kLanes = 2 * Half::kLanes;

  struct Word {
    typename Half::Word a;
    typename Half::Word b;

    KG_INLINE friend Word operator|(Word x, Word y) { return {x.a | y.a, x.b | y.b}; }
    KG_INLINE friend Word operator&(Word x, Word y) { return {x.a & y.a, x.b & y.b}; }
    KG_INLINE friend Word operator^(Word x, Word y) { return {x.a ^ y.a, x.b ^ y.b}; }
    KG_INLINE friend Word operator+(Word x, Word y) { return {x.a + y.a, x.b + y.b}; }
    KG_INLINE friend Word operator>>(Word x, int bits) { return {x.a >> bits, x.b >> bits}; }
    KG_INLINE friend Word operator&(Word x, Scalar mask) { return {x.a & mask, x.b & mask}; }
    KG_INLINE friend void operator+=(Word& x, Word y) { x = x + y; }
  };

  KG_INLINE static Word Splat(Scalar value) { return {Half::Splat(value), Half::Splat(value)}; }
  KG_INLINE static Word Pack(const Scalar* values) {
    return {Half::Pack(values), Half::Pack(values + Half::kLanes)};
  }
  KG_INLINE static void Unpack(Word word, Scalar* values) {
    Half::Unpack(word.a, values);
    Half::Unpack(word.b, values + Half::kLanes);
  }

  KG_INLINE static Scalar Read(const uint8_t* bytes, bool big_endian) {
    return Half::Read(bytes, big_endian);
  }
  KG_INLINE static void Write(Scalar value, uint8_t* bytes, bool big_endian) {
    Half::Write(value, bytes, big_endian);
  }

  template <int kBytes>
  KG_INLINE static Word ShiftUp(Word x) {
    return {Half::template ShiftUp<kBytes>(x.a), Half::template ShiftUp<kBytes>(x.b)};
  }
  template <int kBytes>
  KG_INLINE static Word ShiftDown(Word x) {
    return x >> (8 * kBytes);
  }

  KG_INLINE static Word Add(Word x, Word y) { return x + y; }
  KG_INLINE static Word ShiftRight(Word x, int bits) { return x >> bits; }
  KG_INLINE static Word RotateRight(Word x, int bits) {
    return {Half::RotateRight(x.a, bits), Half::RotateRight(x.b, bits)};
  }
  KG_INLINE static Word Xor3(Word x, Word y, Word z) {
    return {Half::Xor3(x.a, y.a, z.a), Half::Xor3(x.b, y.b, z.b)};
  }
  KG_INLINE static Word Choose(Word x, Word y, Word z) {
    return {Half::Choose(x.a, y.a, z.a), Half::Choose(x.b, y.b, z.b)};
  }
  KG_INLINE static Word Majority(Word x, Word y, Word z) {
    return {Half::Majority(x.a, y.a, z.a), Half::Majority(x.b, y.b, z.b)};
  }
};

}  // namespace keygrove
