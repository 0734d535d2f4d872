// SHA-256 over 32-bit lanes and SHA-512 over 64-bit lanes (FIPS 180-4). message.h describes the
// interface.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"
#include "kernels/hash/sha2_constants.h"

namespace keygrove {

template <class LaneType>
struct Sha2 {
  using Lanes = LaneType;
  using Word = typename Lanes::Word;
  using Scalar = typename Lanes::Scalar;
  static constexpr int kWordBytes = sizeof(Scalar);
  static constexpr bool kBigEndian = true;
  static constexpr int kBlockBytes = 16 * kWordBytes;
  static constexpr int kTrailerBytes = 2 * kWordBytes;
  static constexpr uint8_t kPaddingByte = 0x80;
  static constexpr int kRounds = kWordBytes == 4 ? 64 : 80;
  static constexpr bool kSharesSchedules = requires(Word word) { Lanes::RepeatQuarter(word, 0); };

  struct State {
    Word words[8];
  };

  KG_INLINE static State Initial() {
    State state;
    KG_UNROLL
    for (int i = 0; i < 8; ++i) state.words[i] = Lanes::Splat(Sha2InitialWord<Scalar>(i));
    return state;
  }
  KG_INLINE static State FromWords(const Scalar* words) {
    State state;
    KG_UNROLL
    for (int i = 0; i < 8; ++i) state.words[i] = Lanes::Splat(words[i]);
    return state;
  }
  // For SHA-256: the sum of each lane's digits of four bits.
  KG_INLINE static void SumDigits(const State& state, Scalar* sums) {
    Word bytes = {};
    KG_UNROLL
    for (const Word& word : state.words) bytes += (word & 0x0f0f0f0f) + (word >> 4 & 0x0f0f0f0f);
    const Word halves = (bytes & 0x00ff00ff) + (bytes >> 8 & 0x00ff00ff);
    Lanes::Unpack((halves & 0xffff) + (halves >> 16), sums);
  }
  KG_INLINE static Word DigestWord(const State& state, int index) { return state.words[index]; }
  KG_INLINE static Word Trailer(uint32_t message_bytes) {
    return Lanes::Splat(Scalar{8} * message_bytes);
  }

  // Round t < 16 reads only word t, so one round can run for each word that is known.
  template <int kKnownBytes>
  KG_INLINE static State Begin(const State& chaining, const Word* block) {
    State state = chaining;
    KG_UNROLL
    for (int t = 0; t < kKnownBytes / kWordBytes; ++t) Round(state, t, block[t]);
    return state;
  }

  template <int kKnownBytes>
  KG_INLINE static State Resume(const State& chaining, const State& begun, const Word* block) {
    State state = begun;
    Word w[16];
    KG_UNROLL
    for (int t = 0; t < 16; ++t) w[t] = block[t];
    KG_UNROLL
    for (int t = kKnownBytes / kWordBytes; t < kRounds; ++t) {
      if (t >= 16) Extend(w, t);
      Round(state, t, w[t % 16]);
    }
    return Sum(state, chaining);
  }

  struct Schedule {
    Word inputs[kRounds];
  };

  KG_INLINE static void Expand(const Word* block, Schedule& schedule) {
    Word w[16];
    KG_UNROLL
    for (int t = 0; t < 16; ++t) w[t] = block[t];
    KG_UNROLL
    for (int t = 0; t < kRounds; ++t) {
      if (t >= 16) Extend(w, t);
      schedule.inputs[t] = w[t % 16] + Lanes::Splat(Sha2RoundConstant<Scalar>(t));
    }
  }

  template <int kKnownBytes>
  KG_INLINE static void ResumeShared(const State& chaining, const State& begun,
                                     const Schedule& schedule, int quarter, State (&states)[2]) {
    // Rounds alone leave gaps, which a second hash fills. Only AVX-512 has the registers for it.
    constexpr int kAtOnce = sizeof(Word) == 64 ? 2 : 1;
    states[0] = states[1] = begun;
    KG_UNROLL
    for (int first = 0; first < 2; first += kAtOnce) {
      KG_UNROLL
      for (int t = kKnownBytes / kWordBytes; t < kRounds; ++t) {
        KG_UNROLL
        for (int i = first; i < first + kAtOnce; ++i) {
          Mix(states[i], t, Lanes::RepeatQuarter(schedule.inputs[t], quarter + i));
        }
      }
      KG_UNROLL
      for (int i = first; i < first + kAtOnce; ++i) states[i] = Sum(states[i], chaining);
    }
  }

  // Resume, for a block whose schedule has been expanded.
  template <int kKnownBytes>
  KG_INLINE static State ResumeExpanded(const State& chaining, const State& begun,
                                        const Schedule& schedule) {
    State state = begun;
    KG_UNROLL
    for (int t = kKnownBytes / kWordBytes; t < kRounds; ++t) Mix(state, t, schedule.inputs[t]);
    return Sum(state, chaining);
  }

 protected:
  static constexpr bool kIs256 = kWordBytes == 4;

  // Early in the schedule many words are constants, which only a plain sum folds away.
  KG_INLINE static Word Add(int t, Word x, Word y) { return t < 24 ? x + y : Lanes::Add(x, y); }

  // Section 6.2.2, step 4.
  KG_INLINE static State Sum(State state, const State& chaining) {
    KG_UNROLL
    for (int i = 0; i < 8; ++i) state.words[i] = state.words[i] + chaining.words[i];
    return state;
  }

  // Section 6.2.2, step 1. `w` holds the last sixteen words.
  KG_INLINE static void Extend(Word* w, int t) {
    const Word older = Add(t, w[t % 16], SmallSigma0(w[(t - 15) % 16]));
    w[t % 16] = Add(t, Add(t, w[(t - 7) % 16], older), SmallSigma1(w[(t - 2) % 16]));
  }

  // Sections 4.1.2 and 4.1.3.
  KG_INLINE static Word BigSigma(Word x, int a, int b, int c) {
    return Lanes::Xor3(Lanes::RotateRight(x, a), Lanes::RotateRight(x, b),
                       Lanes::RotateRight(x, c));
  }
  KG_INLINE static Word SmallSigma(Word x, int a, int b, int shift) {
    return Lanes::Xor3(Lanes::RotateRight(x, a), Lanes::RotateRight(x, b),
                       Lanes::ShiftRight(x, shift));
  }
  KG_INLINE static Word BigSigma0(Word x) {
    return kIs256 ? BigSigma(x, 2, 13, 22) : BigSigma(x, 28, 34, 39);
  }
  KG_INLINE static Word BigSigma1(Word x) {
    return kIs256 ? BigSigma(x, 6, 11, 25) : BigSigma(x, 14, 18, 41);
  }
  KG_INLINE static Word SmallSigma0(Word x) {
    return kIs256 ? SmallSigma(x, 7, 18, 3) : SmallSigma(x, 1, 8, 7);
  }
  KG_INLINE static Word SmallSigma1(Word x) {
    return kIs256 ? SmallSigma(x, 17, 19, 10) : SmallSigma(x, 19, 61, 6);
  }

  // Section 6.2.2, step 3.
  KG_INLINE static void Round(State& state, int t, Word w) {
    Mix(state, t, w + Lanes::Splat(Sha2RoundConstant<Scalar>(t)));
  }
  KG_INLINE static void Mix(State& state, int t, Word input) {
    const Word* s = state.words;
    const Word early = Add(t, s[7], input);
    const Word t1 = Lanes::Add(BigSigma1(s[4]), Lanes::Add(Lanes::Choose(s[4], s[5], s[6]), early));
    const Word t2 = Lanes::Add(Lanes::Majority(s[0], s[1], s[2]), BigSigma0(s[0]));
    state = {{Lanes::Add(t1, t2), s[0], s[1], s[2], Lanes::Add(t1, s[3]), s[4], s[5], s[6]}};
  }
};

}  // namespace keygrove
