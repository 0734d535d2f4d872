// SWIFFT on bits, one hash in each 16-bit lane. It only computes: no secret picks a table's entry.
//
// Each row of 64 bits goes through a number-theoretic transform of six stages, three at a time in
// registers. Values are signed, and are reduced only where they are multiplied.
//
// `Lanes` supplies a Vector of int16_t, MultiplyHigh, and Repeat for a pair of them in 32 bits.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"
#include "schemes/core/swifft_task.h"

namespace keygrove {

template <class Lanes>
class SwifftLanes {
 public:
  using Vector = typename Lanes::Vector;
  static constexpr int kLanes = sizeof(Vector) / sizeof(int16_t);

  KG_INLINE explicit SwifftLanes(const uint8_t* key) {
    for (int row = 0; row < kSwifftRows; ++row) {
      KG_UNROLL
      for (int slot = 0; slot < kSwifftDegree; ++slot) {
        key_[row][slot] = FactorOf(key[row * kSwifftDegree + Reversed(slot)]);
      }
    }
  }

  // Takes up to kLanes tasks.
  KG_INLINE void Run(const SwifftTask* tasks, int count) const {
    Vector words[kInputWords];
    // What each lane XORs into the key: in its first row, in its middle one, and in all others.
    Vector tweaks[3][8] = {};
    for (int lane = 0; lane < kLanes; ++lane) {
      const SwifftTask& task = tasks[lane < count ? lane : 0];
      KG_UNROLL
      for (int i = 0; i < kInputWords; ++i) {
        __builtin_memcpy(LaneOf(words[i], lane), task.input + 2 * i, 2);
      }
      KG_UNROLL
      for (int i = 0; i < 4; ++i) tweaks[0][Reversed(i) / 8][lane] = task.index >> 8 * i & 0xff;
      tweaks[1][0][lane] = task.level;
    }
    Vector sums[kSwifftDegree] = {};
    KG_ROLLED
    for (int row = 0; row < kSwifftRows; ++row) {
      Vector values[kSwifftDegree];
      FirstStages(words + 4 * row, values);
      const int later_kind = row == kSwifftKeyLevelAt / kSwifftDegree ? 1 : 2;
      LastStages(values, key_[row], tweaks[row == 0 ? 0 : later_kind], sums);
    }
    Vector packed[kOutputWords];
    Pack(sums, packed);
    for (int lane = 0; lane < count; ++lane) {
      uint8_t* bytes = tasks[lane].result->bytes;
      KG_UNROLL
      for (int i = 0; i < kOutputWords; ++i)
        __builtin_memcpy(bytes + 2 * i, LaneOf(packed[i], lane), 2);
    }
  }

 private:
  static constexpr int kInputWords = kSwifftInputSize / 2;
  static constexpr int kOutputWords = kSwifftOutputSize / 2;
  static constexpr int kInverseOfModulus = -255;  // Modulo 2^16.

  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef uint16_t Unsigned __attribute__((vector_size(sizeof(Vector))));

  // A number and its product with kInverseOfModulus, each twice, so that one load repeats it.
  struct Factor {
    uint32_t plain;
    uint32_t twisted;
  };

  static constexpr Factor FactorOf(int number) {
    return {(number & 0xffffU) * 0x10001, (number * kInverseOfModulus & 0xffffU) * 0x10001};
  }

  // The transform leaves coordinate i in this slot, and the reverse.
  static constexpr int Reversed(int slot) {
    return (slot & 1) << 5 | (slot & 2) << 3 | (slot & 4) << 1 | (slot & 8) >> 1 |
           (slot & 16) >> 3 | (slot & 32) >> 5;
  }

  // For the butterflies of each block, numbered as the nodes of a binary tree from 1.
  struct Twiddles {
    Factor of_block[kSwifftDegree];
  };
  static constexpr Twiddles kTwiddles = [] {
    Twiddles twiddles = {};
    for (int block = 1; block < kSwifftDegree; ++block) {
      twiddles.of_block[block] = FactorOf(PowerOfSwifftRoot(Reversed(block)));
    }
    return twiddles;
  }();

  KG_INLINE static int16_t* LaneOf(Vector& vector, int lane) {
    return reinterpret_cast<int16_t*>(&vector) + lane;
  }

  // Montgomery's product, which lies within 200 of zero. It has no stray factor, since 2^16 is 1
  // modulo 257.
  KG_INLINE static Vector Times(Vector x, Vector plain, Vector twisted) {
    return Lanes::MultiplyHigh(x, plain) -
           Lanes::MultiplyHigh(Vector(Unsigned(x) * Unsigned(twisted)), Vector{} + kSwifftModulus);
  }
  KG_INLINE static Vector Times(Vector x, const Factor& factor) {
    return Times(x, Lanes::Repeat(factor.plain), Lanes::Repeat(factor.twisted));
  }

  // A stage over eight values. `scale(x, i)` multiplies by the twiddle of its i-th block.
  template <int kDistance, class Scale>
  KG_INLINE static void Stage(Vector (&x)[8], const Scale& scale) {
    KG_UNROLL
    for (int i = 0; i < 8; ++i) {
      if ((i & kDistance) != 0) continue;
      const Vector product = scale(x[i + kDistance], i / (2 * kDistance));
      x[i + kDistance] = x[i] - product;
      x[i] += product;
    }
  }

  // Coefficient e is bit e / 4 of word e mod 4. The first three twiddles are 16, 4 and 64.
  KG_INLINE static void FirstStages(const Vector* words, Vector* values) {
    KG_ROLLED
    for (int first = 0; first < 8; ++first) {
      const Vector word = first < 4 ? words[first] : words[first - 4] >> 1;
      Vector x[8];
      KG_UNROLL
      for (int i = 0; i < 8; ++i) x[i] = word >> 2 * i & 1;
      Stage<4>(x, [](Vector y, int) { return y << 4; });
      Stage<2>(x, [](Vector y, int block) { return Vector(Unsigned(y) << (block == 0 ? 2 : 6)); });
      Stage<1>(x, [](Vector y, int block) { return Times(y, kTwiddles.of_block[4 + block]); });
      KG_UNROLL
      for (int i = 0; i < 8; ++i) values[first + 8 * i] = x[i];
    }
  }

  // The key's bytes that differ between lanes all fall on the first slot of a group.
  KG_INLINE static void LastStages(const Vector* values, const Factor* key, const Vector* tweaks,
                                   Vector* sums) {
    KG_ROLLED
    for (int group = 0; group < 8; ++group, values += 8, key += 8, sums += 8) {
      Vector x[8];
      KG_UNROLL
      for (int i = 0; i < 8; ++i) x[i] = values[i];
      const auto from = [](int first) {
        return [first](Vector y, int block) { return Times(y, kTwiddles.of_block[first + block]); };
      };
      Stage<4>(x, from(8 + group));
      Stage<2>(x, from(16 + 2 * group));
      Stage<1>(x, from(32 + 4 * group));
      const Vector own = Lanes::Repeat(key[0].plain) ^ tweaks[group];
      sums[0] += Times(x[0], own, Vector(Unsigned(own) * static_cast<uint16_t>(kInverseOfModulus)));
      KG_UNROLL
      for (int i = 1; i < 8; ++i) sums[i] += Times(x[i], key[i]);
    }
  }

  // Nine bits for each coordinate.
  KG_INLINE static void Pack(const Vector* sums, Vector* packed) {
    Unsigned word = {};
    KG_UNROLL
    for (int i = 0; i < kSwifftDegree; ++i) {
      Vector x = Times(sums[Reversed(i)], FactorOf(1));
      x += x >> 15 & kSwifftModulus;
      const int at = 9 * i % 16;
      word |= Unsigned(x) << at;
      if (at + 9 >= 16) {
        packed[9 * i / 16] = Vector(word);
        word = Unsigned(x) >> (16 - at);
      }
    }
  }

  Factor key_[kSwifftRows][kSwifftDegree];
};

}  // namespace keygrove
