// A byte string of fixed length in every lane, kept as the words that a hash reads.
//
// Every offset is a template argument, so building a message costs a few shifts at most, and
// nothing where the words line up.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"

namespace keygrove {

// The word that holds `value(lane)` in each lane.
template <class Lanes, class ValueOfLane>
KG_INLINE typename Lanes::Word Gather(const ValueOfLane& value) {
  typename Lanes::Scalar values[Lanes::kLanes];
  KG_ROLLED
  for (int lane = 0; lane < Lanes::kLanes; ++lane) values[lane] = value(lane);
  return Lanes::Pack(values);
}

template <class Hash, int kSize>
struct LaneBytes {
  using Lanes = typename Hash::Lanes;
  using Scalar = typename Lanes::Scalar;
  using Word = typename Lanes::Word;
  static constexpr int kWordBytes = sizeof(Scalar);
  static constexpr int kWords = (kSize + kWordBytes - 1) / kWordBytes;

  Word words[kWords] = {};

  // Reads whole words from `source(lane)`, whose bytes past kSize must be zero.
  template <class Source>
  KG_INLINE static LaneBytes Load(const Source& source) {
    LaneBytes result;
    result.LoadLanes(0, Lanes::kLanes, source);
    return result;
  }

  // The same for the lanes from `begin` up to `end`. The others keep their bytes.
  template <class Source>
  KG_INLINE void LoadLanes(int begin, int end, const Source& source) {
    Scalar values[kWords][Lanes::kLanes];
    KG_UNROLL
    for (int i = 0; i < kWords; ++i) Lanes::Unpack(words[i], values[i]);
    KG_ROLLED
    for (int lane = begin; lane < end; ++lane) {
      const uint8_t* bytes = source(lane);
      KG_UNROLL
      for (int i = 0; i < kWords; ++i) {
        values[i][lane] = Lanes::Read(bytes + i * kWordBytes, Hash::kBigEndian);
      }
    }
    KG_UNROLL
    for (int i = 0; i < kWords; ++i) words[i] = Lanes::Pack(values[i]);
  }

  // Writes whole words to `target(lane)`.
  template <class Target>
  KG_INLINE void Store(const Target& target) const {
    StoreLanes(0, Lanes::kLanes, target);
  }

  template <class Target>
  KG_INLINE void StoreLanes(int begin, int end, const Target& target) const {
    Scalar values[kWords][Lanes::kLanes];
    KG_UNROLL
    for (int i = 0; i < kWords; ++i) Lanes::Unpack(words[i], values[i]);
    KG_ROLLED
    for (int lane = begin; lane < end; ++lane) {
      uint8_t* bytes = target(lane);
      KG_UNROLL
      for (int i = 0; i < kWords; ++i) {
        Lanes::Write(values[i][lane], bytes + i * kWordBytes, Hash::kBigEndian);
      }
    }
  }

  // The first kSize bytes of a finished hash.
  KG_INLINE static LaneBytes FromDigest(const typename Hash::State& state) {
    LaneBytes result;
    KG_UNROLL
    for (int i = 0; i < kWords; ++i) result.words[i] = Hash::DigestWord(state, i);
    constexpr int kExcess = kWords * kWordBytes - kSize;
    result.words[kWords - 1] = Earlier<kExcess>(Later<kExcess>(result.words[kWords - 1]));
    return result;
  }

  // Each lane's number as kSize big-endian bytes, into which it must fit.
  KG_INLINE static LaneBytes FromInteger(Word number) {
    static_assert(kSize <= 4);
    LaneBytes result;
    if constexpr (Hash::kBigEndian) {
      result.words[0] = Earlier<kWordBytes - kSize>(number);
    } else {
      KG_UNROLL
      for (int i = 0; i < kSize; ++i) {
        result.words[0] = Later<1>(result.words[0]) | ((number >> (8 * i)) & Lanes::Splat(0xff));
      }
    }
    return result;
  }

  // Fills the bytes from kAt on, which must still be zero.
  template <int kAt, int kPartSize>
  KG_INLINE void Put(const LaneBytes<Hash, kPartSize>& part) {
    static_assert(kAt + kPartSize <= kSize);
    constexpr int kFirst = kAt / kWordBytes;
    constexpr int kLast = (kAt + kPartSize - 1) / kWordBytes;
    constexpr int kSkew = kAt % kWordBytes;
    KG_UNROLL
    for (int i = 0; i < LaneBytes<Hash, kPartSize>::kWords; ++i) {
      words[kFirst + i] = words[kFirst + i] | Later<kSkew>(part.words[i]);
      if constexpr (kSkew != 0) {
        if (kFirst + i < kLast) {
          words[kFirst + i + 1] =
              words[kFirst + i + 1] | Earlier<kWordBytes - kSkew>(part.words[i]);
        }
      }
    }
  }

  template <int kAt, int kWidth>
  KG_INLINE void PutInteger(Word number) {
    Put<kAt>(LaneBytes<Hash, kWidth>::FromInteger(number));
  }

  // The same number in every lane.
  template <int kAt, int kWidth>
  KG_INLINE void PutUniform(uint32_t number) {
    PutInteger<kAt, kWidth>(Lanes::Splat(number));
  }

  // The same bytes, for another hash with the same words.
  template <class Other>
  KG_INLINE LaneBytes<Other, kSize> As() const {
    LaneBytes<Other, kSize> result;
    KG_UNROLL
    for (int i = 0; i < kWords; ++i) result.words[i] = words[i];
    return result;
  }

  // All but the first kCount bytes.
  template <int kCount>
  KG_INLINE LaneBytes<Hash, kSize - kCount> Without() const {
    constexpr int kFirst = kCount / kWordBytes;
    constexpr int kSkew = kCount % kWordBytes;
    LaneBytes<Hash, kSize - kCount> result;
    KG_UNROLL
    for (int i = 0; i < LaneBytes<Hash, kSize - kCount>::kWords; ++i) {
      result.words[i] = Earlier<kSkew>(words[kFirst + i]);
      if constexpr (kSkew != 0) {
        if (kFirst + i + 1 < kWords) {
          result.words[i] = result.words[i] | Later<kWordBytes - kSkew>(words[kFirst + i + 1]);
        }
      }
    }
    return result;
  }

  KG_INLINE friend LaneBytes operator^(LaneBytes x, const LaneBytes& y) {
    KG_UNROLL
    for (int i = 0; i < kWords; ++i) x.words[i] = x.words[i] ^ y.words[i];
    return x;
  }

 private:
  // Moves a word's bytes towards the end of the string, or towards its start.
  template <int kBytes>
  KG_INLINE static Word Later(Word x) {
    if constexpr (Hash::kBigEndian) return Lanes::template ShiftDown<kBytes>(x);
    return Lanes::template ShiftUp<kBytes>(x);
  }
  template <int kBytes>
  KG_INLINE static Word Earlier(Word x) {
    if constexpr (Hash::kBigEndian) return Lanes::template ShiftUp<kBytes>(x);
    return Lanes::template ShiftDown<kBytes>(x);
  }
};

}  // namespace keygrove
