// SHA-512 of messages that are kept in SHA-256's lanes, for a scheme that mixes the two.
// message.h describes the interface.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"
#include "kernels/hash/message.h"
#include "kernels/hash/sha2.h"

namespace keygrove {

// A word of `LaneType` holds, lane after lane, one or more 32-bit pieces of each message. There may
// be more such lanes than `WideLanes` has, and then each compression runs in parts.
template <class LaneType, class WideLanes>
struct NarrowSha512 {
  using Lanes = LaneType;
  using Word = typename Lanes::Word;
  using Wide = Sha2<WideLanes>;

  static constexpr bool kBigEndian = true;
  static constexpr int kBlockBytes = Wide::kBlockBytes;
  static constexpr int kTrailerBytes = Wide::kTrailerBytes;
  static constexpr uint8_t kPaddingByte = Wide::kPaddingByte;
  static constexpr int kParts = Lanes::kLanes / WideLanes::kLanes;

  struct State {
    typename Wide::State parts[kParts];
  };

  KG_INLINE static State Initial() {
    State state;
    KG_UNROLL
    for (int part = 0; part < kParts; ++part) state.parts[part] = Wide::Initial();
    return state;
  }

  KG_INLINE static Word DigestWord(const State& state, int index) {
    Pieces pieces;
    KG_UNROLL
    for (int at = 0; at < kPieces; ++at) {
      const int piece = index * kPieces + at;
      uint64_t values[Lanes::kLanes];
      KG_UNROLL
      for (int part = 0; part < kParts; ++part) {
        WideLanes::Unpack(state.parts[part].words[piece / 2], values + part * WideLanes::kLanes);
      }
      for (int lane = 0; lane < Lanes::kLanes; ++lane) {
        pieces.of[lane][at] = static_cast<uint32_t>(values[lane] >> (piece % 2 == 0 ? 32 : 0));
      }
    }
    return __builtin_bit_cast(Word, pieces);
  }

  KG_INLINE static Word Trailer(uint32_t message_bytes) { return Lanes::Splat(8 * message_bytes); }

  // No chain runs on this hash, so nothing is worth doing ahead of time.
  template <int kKnownBytes>
  KG_INLINE static State Begin(const State& chaining, const Word* /*block*/) {
    return chaining;
  }

  template <int kKnownBytes>
  KG_INLINE static State Resume(const State& chaining, const State& /*begun*/, const Word* block) {
    State state = chaining;
    KG_UNROLL
    for (int part = 0; part < kParts; ++part) {
      Block<Wide> wide;
      KG_UNROLL
      for (int i = 0; i < 16; ++i) {
        const auto high = __builtin_bit_cast(Pieces, block[2 * i / kPieces]);
        const auto low = __builtin_bit_cast(Pieces, block[(2 * i + 1) / kPieces]);
        uint64_t values[WideLanes::kLanes];
        for (int at = 0; at < WideLanes::kLanes; ++at) {
          const int lane = part * WideLanes::kLanes + at;
          values[at] =
              uint64_t{high.of[lane][2 * i % kPieces]} << 32 | low.of[lane][(2 * i + 1) % kPieces];
        }
        wide.words[i] = WideLanes::Pack(values);
      }
      state.parts[part] = CompressShared<Wide>(state.parts[part], wide);
    }
    return state;
  }

 private:
  static constexpr int kPieces = sizeof(typename Lanes::Scalar) / 4;

  struct Pieces {
    uint32_t of[Lanes::kLanes][kPieces];
  };
};

}  // namespace keygrove
