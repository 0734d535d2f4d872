// Lanes for a CPU's SHA-2 instructions. Unlike vector lanes, each lane has registers of its own: a
// word is a row of sixteen message bytes. vector_lanes.h describes the interface.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"

namespace keygrove {

using RowBytes = int8_t __attribute__((vector_size(16)));

// 128-bit big-endian words, stored as the instructions want them: first 32 bits lowest.
//
// `Target` is as for VectorLanes. It supplies Shuffle(bytes, sources), where -1 is a source of
// zero.
template <int kLaneCount, class Target>
struct RowLanes {
  using Row = uint32_t __attribute__((vector_size(16)));
  static constexpr int kLanes = kLaneCount;

  struct Scalar {
    Scalar() = default;
    // NOLINTNEXTLINE(google-explicit-constructor): stands in for an integer type.
    KG_INLINE Scalar(uint32_t number) : row{0, 0, 0, number} {}
    Row row;
  };

  struct Word {
    Row rows[kLanes];

    KG_INLINE friend Word operator|(Word x, const Word& y) {
      KG_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) x.rows[lane] |= y.rows[lane];
      return x;
    }
    KG_INLINE friend Word operator^(Word x, const Word& y) {
      KG_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) x.rows[lane] ^= y.rows[lane];
      return x;
    }
  };

  KG_INLINE static Word Splat(Scalar value) {
    Word word;
    KG_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) word.rows[lane] = value.row;
    return word;
  }
  KG_INLINE static Word Pack(const Scalar* values) {
    Word word;
    KG_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) word.rows[lane] = values[lane].row;
    return word;
  }
  KG_INLINE static void Unpack(const Word& word, Scalar* values) {
    KG_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) values[lane].row = word.rows[lane];
  }

  KG_INLINE static Scalar Read(const uint8_t* bytes, bool /*big_endian*/) {
    Scalar value;
    __builtin_memcpy(&value.row, bytes, sizeof(Row));
    value.row = SwapBytes(value.row);
    return value;
  }
  KG_INLINE static void Write(Scalar value, uint8_t* bytes, bool /*big_endian*/) {
    const Row row = SwapBytes(value.row);
    __builtin_memcpy(bytes, &row, sizeof(Row));
  }

  template <int kBytes>
  KG_INLINE static Word ShiftUp(const Word& x) {
    return TakeFrom<kBytes>(x);
  }
  template <int kBytes>
  KG_INLINE static Word ShiftDown(const Word& x) {
    return TakeFrom<-kBytes>(x);
  }

 private:
  using Bytes = RowBytes;

  KG_INLINE static Row Shuffle(Row row, Bytes sources) {
    return Row(Target::Shuffle(Bytes(row), sources));
  }
  KG_INLINE static Row SwapBytes(Row row) {
    return Shuffle(row, Bytes{3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12});
  }

  // Byte i of each string becomes its byte i + kOffset, or zero. The register holds byte i at i
  // ^ 3.
  template <int kOffset>
  KG_INLINE static Word TakeFrom(Word x) {
    if constexpr (kOffset != 0) {
      Bytes sources = {};
      KG_UNROLL
      for (int at = 0; at < 16; ++at) {
        const int from = (at ^ 3) + kOffset;
        sources[at] = static_cast<int8_t>(from >= 0 && from < 16 ? from ^ 3 : -1);
      }
      KG_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) x.rows[lane] = Shuffle(x.rows[lane], sources);
    }
    return x;
  }
};

}  // namespace keygrove
