// SHA-256 on the SHA extensions. message.h describes the interface.
//
// One hash is bound by the latency of its round instruction, so several run interleaved. Unlike
// vector lanes, each lane has registers of its own: a word is a row of four message words.
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "kernels/core/tree_input.h"
#include "kernels/hash/inline.h"
#include "kernels/hash/sha2_constants.h"

namespace keygrove {

// 128-bit big-endian words, stored as the instructions want them: first 32 bits lowest.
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
  using Bytes = int8_t __attribute__((vector_size(16)));

  KG_INLINE static Row Shuffle(Row row, Bytes sources) {
    return Row(_mm_shuffle_epi8(__m128i(row), __m128i(sources)));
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

// The second half of the lanes runs kLag rows behind the first. Where each hash waits for the one
// before it, that gives the round unit work while a result is turned into the next message.
template <class LaneType, int kLag>
struct ShaNi {
  using Lanes = LaneType;
  using Word = typename Lanes::Word;
  using Row = typename Lanes::Row;
  static constexpr bool kBigEndian = true;
  static constexpr int kBlockBytes = 64;
  static constexpr int kTrailerBytes = 8;
  static constexpr uint8_t kPaddingByte = 0x80;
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

  // The instructions reach only sixteen registers. Left alone, the compiler spills the states,
  // which puts a store and a load into every round. So the schedule is made to live in memory, and
  // runs far enough ahead of the rounds to hide that latency.
  template <int kKnownBytes>
  KG_INLINE static State Resume(const State& chaining, const State& begun, const Word* block) {
    State state = begun;
    Word schedule[16];
    KG_UNROLL
    for (int row = 0; row < 4; ++row) schedule[row] = block[row];
    Word newest = block[3];
    KG_UNROLL
    for (int turn = 0; turn < 16 + kLag; ++turn) {
      asm volatile("" : "+m"(schedule));
      KG_UNROLL
      for (int lane = 0; lane < Lanes::kLanes; ++lane) {
        const int row = lane < Lanes::kLanes / 2 ? turn : turn - kLag;
        if (row < 0 || row >= 16) continue;
        if (const int next = row + kRowsAhead; next >= 4 && next < 16) {
          newest.rows[lane] = NextRow(schedule[next - 4].rows[lane], schedule[next - 3].rows[lane],
                                      schedule[next - 2].rows[lane], newest.rows[lane]);
          schedule[next].rows[lane] = newest.rows[lane];
        }
        KG_UNROLL
        for (int t = 4 * row; t < 4 * row + 4; t += 2) {
          if (t >= kKnownRounds<kKnownBytes>) TwoRounds(state, lane, t, schedule[row].rows[lane]);
        }
        asm volatile("" : "+x"(state.abef.rows[lane]), "+x"(state.cdgh.rows[lane]));
      }
    }
    return Sum(state, chaining);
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
        const __m128i input = _mm_loadu_si64(reinterpret_cast<const uint32_t*>(&row) + t % 4);
        KG_UNROLL
        for (int lane = 0; lane < Lanes::kLanes; ++lane) Mix(state, lane, input);
      }
      states[i] = Sum(state, chaining);
    }
  }

 private:
  static constexpr int kRowsAhead = 2;

  // Rounds come in pairs.
  template <int kKnownBytes>
  static constexpr int kKnownRounds = kKnownBytes / 8 * 2;

  // The message schedule's next four words, from the sixteen before them.
  KG_INLINE static Row NextRow(Row w0, Row w4, Row w8, Row w12) {
    const Row sum = Row(_mm_sha256msg1_epu32(__m128i(w0), __m128i(w4))) +
                    Row(_mm_alignr_epi8(__m128i(w12), __m128i(w8), 4));
    return Row(_mm_sha256msg2_epu32(__m128i(sum), __m128i(w12)));
  }

  // Rounds t and t + 1, whose words are in `row`.
  KG_INLINE static void TwoRounds(State& state, int lane, int t, Row row) {
    const auto input = __m128i(row + Constants(t / 4));
    Mix(state, lane, t % 4 == 0 ? input : _mm_shuffle_epi32(input, _MM_SHUFFLE(3, 2, 3, 2)));
  }
  KG_INLINE static void Mix(State& state, int lane, __m128i input) {
    const Row abef = state.abef.rows[lane];
    state.abef.rows[lane] =
        Row(_mm_sha256rnds2_epu32(__m128i(state.cdgh.rows[lane]), __m128i(abef), input));
    state.cdgh.rows[lane] = abef;
  }

  KG_INLINE static State Sum(State state, const State& chaining) {
    KG_UNROLL
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      state.abef.rows[lane] += chaining.abef.rows[lane];
      state.cdgh.rows[lane] += chaining.cdgh.rows[lane];
    }
    return state;
  }

  KG_INLINE static Row Constants(int row) {
    return Row{K(4 * row), K(4 * row + 1), K(4 * row + 2), K(4 * row + 3)};
  }
  KG_INLINE static uint32_t H(int index) { return Sha2InitialWord<uint32_t>(index); }
  KG_INLINE static uint32_t K(int round) { return Sha2RoundConstant<uint32_t>(round); }
};

}  // namespace keygrove
