// SHAKE128 and SHAKE256 (FIPS 202) over a lane type. message.h describes the interface.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"

namespace keygrove {

template <class LaneType, int kRateBytes>
struct Keccak {
  using Lanes = LaneType;
  using Word = typename Lanes::Word;
  static constexpr bool kBigEndian = false;
  static constexpr int kBlockBytes = kRateBytes;
  static constexpr int kTrailerBytes = 0;
  static constexpr uint8_t kPaddingByte = 0x1f;

  struct State {
    Word words[25];
  };

  KG_INLINE static State Initial() { return {}; }
  KG_INLINE static Word DigestWord(const State& state, int index) { return state.words[index]; }
  KG_INLINE static Word Trailer(uint32_t /*message_bytes*/) {
    return Lanes::Splat(uint64_t{1} << 63);
  }

  // The first round mixes every word, so there is nothing to do ahead of time.
  template <int kKnownBytes>
  KG_INLINE static State Begin(const State& chaining, const Word* /*block*/) {
    return chaining;
  }

  template <int kKnownBytes>
  KG_INLINE static State Resume(const State& chaining, const State& /*begun*/, const Word* block) {
    State state = chaining;
    KG_UNROLL
    for (int i = 0; i < kRateBytes / 8; ++i) state.words[i] = state.words[i] ^ block[i];
    // Outside the loop, the first round loses the work on zero words and the last round the work
    // on words that the digest omits.
    state = Round(state, 0);
    KG_ROLLED
    for (int round = 1; round < 23; round += 2) state = Round(Round(state, round), round + 1);
    return Round(state, 23);
  }

 private:
  KG_INLINE static Word RotateLeft(Word x, int bits) {
    return bits == 0 ? x : Lanes::RotateRight(x, 64 - bits);
  }

  // Section 3.3. Rho, pi and chi go row by row, which keeps few words alive.
  KG_INLINE static State Round(const State& in, int round) {
    static constexpr uint64_t kIota[24] = {
        0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
        0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
        0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
        0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
        0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
        0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008};
    static constexpr int kRho[25] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                                     25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};
    const Word* a = in.words;
    Word parity[5];
    Word rotated[5];
    KG_UNROLL
    for (int x = 0; x < 5; ++x) {
      parity[x] = Lanes::Xor3(Lanes::Xor3(a[x], a[x + 5], a[x + 10]), a[x + 15], a[x + 20]);
      rotated[x] = RotateLeft(parity[x], 1);
    }
    State out;
    KG_UNROLL
    for (int y = 0; y < 5; ++y) {
      Word row[5];
      KG_UNROLL
      for (int x = 0; x < 5; ++x) {
        const int column = (x + 3 * y) % 5;
        const int from = column + 5 * x;
        row[x] = RotateLeft(
            Lanes::Xor3(parity[(column + 4) % 5], rotated[(column + 1) % 5], a[from]), kRho[from]);
      }
      KG_UNROLL
      for (int x = 0; x < 5; ++x) {
        out.words[x + 5 * y] = Lanes::XorAndNot(row[x], row[(x + 1) % 5], row[(x + 2) % 5]);
      }
    }
    out.words[0] = out.words[0] ^ Lanes::Splat(kIota[round]);
    return out;
  }
};

template <class Lanes>
using Shake128 = Keccak<Lanes, 168>;
template <class Lanes>
using Shake256 = Keccak<Lanes, 136>;

}  // namespace keygrove
