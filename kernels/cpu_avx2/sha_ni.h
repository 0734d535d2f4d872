// SHA-256 on the SHA extensions. message.h describes the interface.
//
// One hash is bound by the latency of its round instruction, so several run interleaved, in
// the lanes of row_lanes.h.
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "kernels/core/tree_input.h"
#include "kernels/hash/inline.h"
#include "kernels/hash/sha2_constants.h"

namespace keygrove {

// How a chain step's hashes depend on each other, which decides how their rounds are laid out.
enum class Step : uint8_t {
  // One hash, which needs the result of the step before. Half of the lanes run eight rounds behind,
  // which keeps the SHA unit busy while the others turn their results into the next message.
  kOneHash,
  // Several hashes, most of which need not wait. Their rounds are in loops, since three unrolled
  // copies would overflow the cache of decoded instructions.
  kManyHashes,
};

template <class LaneType, Step kStep>
struct ShaNi {
  using Lanes = LaneType;
  using Word = typename Lanes::Word;
  using Row = typename Lanes::Row;
  static constexpr bool kBigEndian = true;
  static constexpr int kBlockBytes = 64;
  static constexpr int kTrailerBytes = 8;
  static constexpr uint8_t kPaddingByte = 0x80;
  static constexpr bool kNeedsShortLoops = true;
  static constexpr bool kSharesSchedules = Lanes::kLanes == kKeysAbreast;

  // The halves of the state that the round instruction takes, the first letter highest.
  struct State {
    Word abef;
    Word cdgh;
  };

  KG_INLINE static State Initial() {
    State state;
    KG_UNROLL
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      state.abef.rows[lane] = Row{H(5), H(4), H(1), H(0)};
      state.cdgh.rows[lane] = Row{H(7), H(6), H(3), H(2)};
    }
    return state;
  }

  KG_INLINE static State FromWords(const uint32_t* words) {
    State state;
    KG_UNROLL
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      state.abef.rows[lane] = Row{words[5], words[4], words[1], words[0]};
      state.cdgh.rows[lane] = Row{words[7], words[6], words[3], words[2]};
    }
    return state;
  }

  KG_INLINE static void SumDigits(const State& state, uint32_t* sums) {
    const auto pairs = [](Row row) { return (row & 0x0f0f0f0f) + (row >> 4 & 0x0f0f0f0f); };
    KG_UNROLL
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      const Row bytes = pairs(state.abef.rows[lane]) + pairs(state.cdgh.rows[lane]);
      const auto halves = Row(_mm_sad_epu8(__m128i(bytes), _mm_setzero_si128()));
      sums[lane] = halves[0] + halves[2];
    }
  }

  KG_INLINE static Word DigestWord(const State& state, int index) {
    Word word;
    KG_UNROLL
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      const auto abef = __m128(state.abef.rows[lane]);
      const auto cdgh = __m128(state.cdgh.rows[lane]);
      word.rows[lane] = Row(index == 0 ? _mm_shuffle_ps(abef, cdgh, _MM_SHUFFLE(2, 3, 2, 3))
                                       : _mm_shuffle_ps(abef, cdgh, _MM_SHUFFLE(0, 1, 0, 1)));
    }
    return word;
  }

  KG_INLINE static Word Trailer(uint32_t message_bytes) { return Lanes::Splat(8 * message_bytes); }

  template <int kKnownBytes>
  KG_INLINE static State Begin(const State& chaining, const Word* block) {
    State state = chaining;
    KG_UNROLL
    for (int t = 0; t < kKnownRounds<kKnownBytes>; t += 2) {
      KG_UNROLL
      for (int lane = 0; lane < Lanes::kLanes; ++lane) {
        TwoRounds(state, lane, t, block[t / 4].rows[lane]);
      }
    }
    return state;
  }

  // In each turn, a lane runs the four rounds of one row and computes its schedule's next row.
  template <int kKnownBytes>
  KG_INLINE static State Resume(const State& chaining, const State& begun, const Word* block) {
    Running lanes[Lanes::kLanes];
    Word schedule[16];
    KG_UNROLL
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      lanes[lane].abef = begun.abef.rows[lane];
      lanes[lane].cdgh = begun.cdgh.rows[lane];
      lanes[lane].newest = block[3].rows[lane];
      KG_UNROLL
      for (int row = 0; row < 4; ++row) schedule[row].rows[lane] = block[row].rows[lane];
    }
    // With nothing known, this is the shared copy. It is kept short, to be cached beside a chain
    // loop.
    if constexpr (kStep == Step::kOneHash && kKnownBytes > 0) {
      RunTurns<kKnownBytes, 0, 16 + kLag, kLag>(lanes, schedule);
    } else {
      RunTurns<kKnownBytes, 0, 3>(lanes, schedule);
      LoopOverMiddleTurns(lanes, schedule);
      RunTurns<kKnownBytes, 15, 16>(lanes, schedule);
    }
    State state;
    KG_UNROLL
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      state.abef.rows[lane] = lanes[lane].abef + chaining.abef.rows[lane];
      state.cdgh.rows[lane] = lanes[lane].cdgh + chaining.cdgh.rows[lane];
    }
    return state;
  }

  struct Schedule {
    Word inputs[16];
  };

  KG_INLINE static void Expand(const Word* block, Schedule& schedule) {
    KG_UNROLL
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      Row w[16];
      KG_UNROLL
      for (int row = 0; row < 16; ++row) {
        w[row] = row < 4 ? block[row].rows[lane]
                         : NextRow(w[row - 4], w[row - 3], w[row - 2], w[row - 1]);
        schedule.inputs[row].rows[lane] = w[row] + Constants(row);
      }
    }
  }

  template <int kKnownBytes>
  KG_INLINE static void ResumeShared(const State& chaining, const State& begun,
                                     const Schedule& schedule, int quarter, State (&states)[2]) {
    KG_UNROLL
    for (int i = 0; i < 2; ++i) {
      State state = begun;
      KG_UNROLL
      for (int t = kKnownRounds<kKnownBytes>; t < 64; t += 2) {
        const Row& row = schedule.inputs[t / 4].rows[quarter + i];
        const Row input = Row(_mm_loadu_si64(reinterpret_cast<const uint32_t*>(&row) + t % 4));
        KG_UNROLL
        for (int lane = 0; lane < Lanes::kLanes; ++lane) {
          Mix(state.abef.rows[lane], state.cdgh.rows[lane], input);
        }
      }
      states[i] = Sum(state, chaining);
    }
  }

 private:
  static constexpr int kLag = 2;  // In rows.

  // What a lane keeps in registers. The instructions reach only sixteen, so the older rows of the
  // schedule live in memory.
  struct Running {
    Row abef;
    Row cdgh;
    Row newest;
  };

  // Rounds come in pairs.
  template <int kKnownBytes>
  static constexpr int kKnownRounds = kKnownBytes / 8 * 2;

  template <int kKnownBytes, int kFirst, int kEnd, int kBehind = 0>
  KG_INLINE static void RunTurns(Running* lanes, Word* schedule) {
    static_assert(kKnownRounds<kKnownBytes> <= 12);
    KG_UNROLL
    for (int turn = kFirst; turn < kEnd; ++turn) {
      KG_UNROLL
      for (int lane = 0; lane < Lanes::kLanes; ++lane) {
        const int row = lane < Lanes::kLanes / 2 ? turn : turn - kBehind;
        if (row < 0 || row >= 16) continue;
        Running& running = lanes[lane];
        const Row input = (row < 3 ? schedule[row].rows[lane] : running.newest) + Constants(row);
        if (row >= 3 && row < 15) Extend(running, schedule + row, lane);
        if (4 * row >= kKnownRounds<kKnownBytes>) {
          FourRounds(running, input);
        } else if (4 * row + 2 == kKnownRounds<kKnownBytes>) {
          Mix(running.abef, running.cdgh, UpperHalf(input));
        }
      }
    }
  }

  // Two turns at a time, so that `newest` comes back to its register.
  KG_INLINE static void LoopOverMiddleTurns(Running* lanes, Word* schedule) {
    const Row* constants = kConstants.rows + 3;
    KG_ROLLED
    for (Word* row = schedule + 3; row != schedule + 15; row += 2, constants += 2) {
      KG_HIDE_VALUE(row);
      KG_HIDE_VALUE(constants);
      KG_UNROLL
      for (int turn = 0; turn < 2; ++turn) {
        KG_UNROLL
        for (int lane = 0; lane < Lanes::kLanes; ++lane) {
          FourRounds(lanes[lane], lanes[lane].newest + constants[turn]);
          Extend(lanes[lane], row + turn, lane);
        }
      }
    }
  }

  // These two are in assembly because GCC otherwise moves and spills the states, which puts a store
  // and a load into every round. The round instruction takes its input from xmm0, which is "Yz".
  KG_INLINE static void FourRounds(Running& running, Row input) {
    asm volatile(
        "sha256rnds2 %[abef], %[cdgh]\n"
        "pshufd $0x0e, %[input], %[input]\n"
        "sha256rnds2 %[cdgh], %[abef]"
        : [abef] "+x"(running.abef), [cdgh] "+x"(running.cdgh), [input] "+Yz"(input));
  }

  // NextRow, for the row after `newest_row`.
  KG_INLINE static void Extend(Running& running, Word* newest_row, int lane) {
    Row next;
    Row w9;
    asm volatile(
        "movdqa %[w0], %[next]\n"
        "sha256msg1 %[w4], %[next]\n"
        "movdqa %[w12], %[w9]\n"
        "palignr $4, %[w8], %[w9]\n"
        "paddd %[w9], %[next]\n"
        "sha256msg2 %[w12], %[next]"
        : [next] "=&x"(next), [w9] "=&x"(w9)
        : [w0] "m"(newest_row[-3].rows[lane]), [w4] "m"(newest_row[-2].rows[lane]),
          [w8] "m"(newest_row[-1].rows[lane]), [w12] "x"(running.newest));
    newest_row[1].rows[lane] = running.newest = next;
  }

  // The message schedule's next four words, from the sixteen before them.
  KG_INLINE static Row NextRow(Row w0, Row w4, Row w8, Row w12) {
    const Row sum = Row(_mm_sha256msg1_epu32(__m128i(w0), __m128i(w4))) +
                    Row(_mm_alignr_epi8(__m128i(w12), __m128i(w8), 4));
    return Row(_mm_sha256msg2_epu32(__m128i(sum), __m128i(w12)));
  }

  // Rounds t and t + 1, whose words are in `row`.
  KG_INLINE static void TwoRounds(State& state, int lane, int t, Row row) {
    const Row input = row + Constants(t / 4);
    Mix(state.abef.rows[lane], state.cdgh.rows[lane], t % 4 == 0 ? input : UpperHalf(input));
  }
  KG_INLINE static Row UpperHalf(Row row) { return Row(_mm_shuffle_epi32(__m128i(row), 0x0e)); }
  KG_INLINE static void Mix(Row& abef, Row& cdgh, Row input) {
    const Row old = abef;
    abef = Row(_mm_sha256rnds2_epu32(__m128i(cdgh), __m128i(old), __m128i(input)));
    cdgh = old;
  }

  KG_INLINE static State Sum(State state, const State& chaining) {
    KG_UNROLL
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      state.abef.rows[lane] += chaining.abef.rows[lane];
      state.cdgh.rows[lane] += chaining.cdgh.rows[lane];
    }
    return state;
  }

  struct ConstantRows {
    Row rows[16];
  };
  static constexpr ConstantRows kConstants = [] {
    const auto k = [](int t) { return static_cast<uint32_t>(kSha2RoundConstants.values[t] >> 32); };
    ConstantRows constants = {};
    for (int t = 0; t < 64; t += 4) constants.rows[t / 4] = Row{k(t), k(t + 1), k(t + 2), k(t + 3)};
    return constants;
  }();
  KG_INLINE static Row Constants(int row) { return kConstants.rows[row]; }
  KG_INLINE static uint32_t H(int index) { return Sha2InitialWord<uint32_t>(index); }
};

}  // namespace keygrove
