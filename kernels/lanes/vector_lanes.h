// Lanes made of the compiler's generic vectors: word i of every lane shares one register.
//
// A lane type is all that a back end supplies to the hashes:
//
//   Scalar, Word, kLanes      one lane's unsigned word, all lanes' words, and their number
//   Splat, Pack, Unpack       conversions between the two
//   Read, Write               a Scalar in memory, in either byte order
//   ShiftUp, ShiftDown        shifts by whole bytes
//   |, &, ^                   on Word; Sha2 and Keccak also use ~, + and >>
//   Add, ShiftRight, RotateRight, Xor3, Choose, Majority, XorAndNot      for Sha2 and Keccak
//   RepeatQuarter             optional: one quarter of a Word in memory, in all four quarters
#pragma once

#include <cstdint>

#include "kernels/core/tree_input.h"
#include "kernels/hash/inline.h"

namespace keygrove {

// `Target` is a type from the including file's unnamed namespace. It gives every instantiation
// internal linkage, so the linker cannot swap in a copy built for another instruction set.
template <class ScalarType, int kLaneCount, class Target>
struct VectorLanes {
  using Scalar = ScalarType;
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef Scalar Word __attribute__((vector_size(sizeof(Scalar) * kLaneCount)));
  static constexpr int kLanes = kLaneCount;

  KG_INLINE static Word Splat(Scalar value) { return Word{} + value; }
  KG_INLINE static Word Pack(const Scalar* values) {
    Word word;
    __builtin_memcpy(&word, values, sizeof(word));
    return word;
  }
  KG_INLINE static void Unpack(Word word, Scalar* values) {
    __builtin_memcpy(values, &word, sizeof(word));
  }

  KG_INLINE static Word RepeatQuarter(const Word& word, int quarter)
    requires(sizeof(Word) == kKeysAbreast * sizeof(uint64_t))
  {
    using Quarters = uint64_t __attribute__((vector_size(32)));
    uint64_t bits = 0;
    __builtin_memcpy(&bits, reinterpret_cast<const uint8_t*>(&word) + quarter * sizeof(bits),
                     sizeof(bits));
    return Word(Quarters{} + bits);
  }

  KG_INLINE static Scalar Read(const uint8_t* bytes, bool big_endian) {
    Scalar value;
    __builtin_memcpy(&value, bytes, sizeof(value));
    return big_endian ? ByteSwap(value) : value;
  }
  KG_INLINE static void Write(Scalar value, uint8_t* bytes, bool big_endian) {
    if (big_endian) value = ByteSwap(value);
    __builtin_memcpy(bytes, &value, sizeof(value));
  }

  template <int kBytes>
  KG_INLINE static Word ShiftUp(Word x) {
    return x << (8 * kBytes);
  }
  template <int kBytes>
  KG_INLINE static Word ShiftDown(Word x) {
    return x >> (8 * kBytes);
  }

  KG_INLINE static Word Add(Word x, Word y) { return x + y; }
  KG_INLINE static Word ShiftRight(Word x, int bits) { return x >> bits; }
  KG_INLINE static Word RotateRight(Word x, int bits) {
    return x >> bits | x << (8 * static_cast<int>(sizeof(Scalar)) - bits);
  }
  KG_INLINE static Word Xor3(Word x, Word y, Word z) { return x ^ y ^ z; }
  KG_INLINE static Word Choose(Word x, Word y, Word z) { return ((y ^ z) & x) ^ z; }
  // In this form, one SHA-2 round's x ^ y is the next round's y ^ z.
  KG_INLINE static Word Majority(Word x, Word y, Word z) { return ((x ^ y) & (y ^ z)) ^ y; }
  KG_INLINE static Word XorAndNot(Word x, Word y, Word z) { return x ^ (~y & z); }

 private:
  KG_INLINE static uint32_t ByteSwap(uint32_t value) { return __builtin_bswap32(value); }
  KG_INLINE static uint64_t ByteSwap(uint64_t value) { return __builtin_bswap64(value); }
};

}  // namespace keygrove
