// SHA-2 over twin_lanes.h's two vectors, which take turns round by round. message.h describes the
// interface.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"
#include "kernels/hash/sha2.h"

namespace keygrove {

template <class Twin>
struct TwinSha2 : Sha2<Twin> {
  using Word = typename Twin::Word;
  using State = typename Sha2<Twin>::State;

  // Unrolled, two vectors' rounds would fill the core's cache of decoded instructions, and lose all
  // their gain whenever its other thread is busy. So sixteen rounds run in a loop.
  template <int kKnownBytes>
  KG_INLINE static State Resume(const State& chaining, const State& begun, const Word* block) {
    constexpr int kFirst = kKnownBytes / Half::kWordBytes;
    constexpr int kLoopStart = 16 - kAhead;
    constexpr int kLoopEnd = Half::kRounds - kAhead;
    static_assert(kFirst <= kLoopStart);
    typename Half::State states[2];
    Vector w[2][16];
    KG_UNROLL
    for (int i = 0; i < 8; ++i) Split(begun.words[i], states[0].words[i], states[1].words[i]);
    KG_UNROLL
    for (int t = 0; t < 16; ++t) Split(block[t], w[0][t], w[1][t]);
    KG_UNROLL
    for (int t = kFirst; t < kLoopStart; ++t) Rounds(states, w, t, kConstants.values[t], false);
    KG_ROLLED
    for (int64_t done = 0; done < kLoopEnd - kLoopStart; done += 16) {
      KG_HIDE_VALUE(done);
      KG_UNROLL
      for (int t = kLoopStart; t < kLoopStart + 16; ++t) {
        Rounds(states, w, t, kConstants.values[done + t], true);
      }
    }
    KG_UNROLL
    for (int t = kLoopEnd; t < Half::kRounds; ++t)
      Rounds(states, w, t, kConstants.values[t], false);
    State state;
    KG_UNROLL
    for (int i = 0; i < 8; ++i) state.words[i] = {states[0].words[i], states[1].words[i]};
    return TwinSha2::Sum(state, chaining);
  }

 private:
  // The schedule runs so many words ahead of the rounds, which then never wait for it.
  static constexpr int kAhead = 4;

  struct Half : Sha2<typename Twin::Half> {
    using Half::Sha2::Extend;
    using Half::Sha2::Mix;
  };
  using Vector = typename Half::Word;
  using Scalar = typename Half::Scalar;

  static constexpr RoundConstantTable<Scalar> kConstants = MakeRoundConstantTable<Scalar>();

  KG_INLINE static void Split(const Word& word, Vector& a, Vector& b) {
    a = word.a;
    b = word.b;
  }

  // For each vector, round t or a multiple of sixteen later.
  KG_INLINE static void Rounds(typename Half::State* states, Vector (*w)[16], int t,
                               Scalar constant, bool extends) {
    KG_UNROLL
    for (int half = 0; half < 2; ++half) {
      if (extends) {
        Half::Extend(w[half], t + kAhead);
        // Two states and two schedules do not fit the registers. Left to itself, the compiler would
        // spill the states, on which every round waits.
        asm("" : "+m"(w[half][(t + kAhead) % 16]));
      }
      Half::Mix(states[half], t, w[half][t % 16] + Twin::Half::Splat(constant));
    }
  }
};

// The same through one copy of the rounds. XMSS's chain step has three hashes, and three copies of
// two vectors would outgrow the instruction caches.
template <class Twin>
struct CompactTwinSha2 : TwinSha2<Twin> {
  using Base = TwinSha2<Twin>;
  using Word = typename Base::Word;
  using State = typename Base::State;

  template <int kKnownBytes>
  KG_INLINE static State Begin(const State& chaining, const Word* block) {
    if constexpr (kKnownBytes < kBegunBytes) return chaining;
    return Base::template Begin<kBegunBytes>(chaining, block);
  }

  template <int kKnownBytes>
  KG_INLINE static State Resume(const State& chaining, const State& begun, const Word* block) {
    if constexpr (kKnownBytes >= kBegunBytes) return Finish(chaining, begun, block);
    return Finish(chaining, Begin<kBegunBytes>(chaining, block), block);
  }

 private:
  // As much as a chain's PRF calls share of their last block.
  static constexpr int kBegunBytes = 24;

  KG_OUT_OF_LINE static State Finish(const State& chaining, const State& begun, const Word* block) {
    return Base::template Resume<kBegunBytes>(chaining, begun, block);
  }
};

}  // namespace keygrove
