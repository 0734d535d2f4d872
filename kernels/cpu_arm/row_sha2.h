// SHA-256 and SHA-512 on Arm's instructions, in the lanes of row_lanes.h. message.h describes the
// interface.
//
// Each instruction takes a row: four rounds of SHA-256, or two of SHA-512. One hash waits for their
// latency, so several run interleaved. A `Unit` has what differs between the two hashes:
//
//   Scalar, Row                 the hash's word, and a register of them
//   kRounds                     the number of rounds
//   FromMessage, ToMessage      conversions between a lane's row and that
//   Rounds(state, input)        one row's rounds; `input` includes their constants
//   NextRow(w, i, hint)         the schedule's row that replaces w[i], the oldest in `w`. The hint
//                               says whether some of that work may be constant along a chain
#pragma once

#include <arm_neon.h>

#include <cstdint>

#include "kernels/core/tree_input.h"
#include "kernels/hash/inline.h"
#include "kernels/hash/sha2_constants.h"
#include "kernels/lanes/row_lanes.h"

namespace keygrove {

// The target of RowLanes. `Tag` is a type from the including file's unnamed namespace.
template <class Tag>
struct NeonRows {
  KG_INLINE static RowBytes Shuffle(RowBytes bytes, RowBytes sources) {
    return vqtbl1q_s8(bytes, uint8x16_t(sources));
  }
};

// kStreams of the lanes run at once. They must fit the registers, beside what their caller keeps.
template <class LaneType, class Unit, int kStreams>
class RowSha2 {
  using Scalar = typename Unit::Scalar;
  using Row = typename Unit::Row;
  static constexpr int kLanes = LaneType::kLanes;
  static constexpr int kRowBytes = sizeof(Row);
  static constexpr int kRowWords = kRowBytes / sizeof(Scalar);
  static constexpr int kStateRows = 8 / kRowWords;
  static constexpr int kBlockRows = 16 / kRowWords;
  static constexpr int kRows = Unit::kRounds / kRowWords;
  static_assert(kLanes % kStreams == 0);

 public:
  using Lanes = LaneType;
  using Word = typename Lanes::Word;
  static constexpr bool kBigEndian = true;
  static constexpr int kBlockBytes = 16 * sizeof(Scalar);
  static constexpr int kTrailerBytes = 2 * sizeof(Scalar);
  static constexpr uint8_t kPaddingByte = 0x80;
  static constexpr bool kNeedsShortLoops = true;
  static constexpr bool kSharesSchedules = kLanes == kKeysAbreast;

  struct State {
    Row lanes[kLanes][kStateRows];
  };

  KG_INLINE static State Initial() {
    Scalar words[8];
    KG_UNROLL
    for (int i = 0; i < 8; ++i) words[i] = Sha2InitialWord<Scalar>(i);
    return FromWords(words);
  }

  KG_INLINE static State FromWords(const Scalar* words) {
    State state;
    KG_UNROLL
    for (auto& rows : state.lanes) {
      KG_UNROLL
      for (int i = 0; i < kStateRows; ++i) rows[i] = RowAt(words, i);
    }
    return state;
  }

  // For SHA-256.
  KG_INLINE static void SumDigits(const State& state, uint32_t* sums) {
    const auto pairs = [](Row row) { return (uint8x16_t(row) & 15) + (uint8x16_t(row) >> 4); };
    KG_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      sums[lane] = vaddlvq_u8(pairs(state.lanes[lane][0]) + pairs(state.lanes[lane][1]));
    }
  }

  KG_INLINE static Word DigestWord(const State& state, int index) {
    Word word;
    KG_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      word.rows[lane] = Unit::ToMessage(state.lanes[lane][index]);
    }
    return word;
  }

  KG_INLINE static Word Trailer(uint32_t message_bytes) { return Lanes::Splat(8 * message_bytes); }

  template <int kKnownBytes>
  KG_INLINE static State Begin(const State& chaining, const Word* block) {
    State state = chaining;
    KG_UNROLL
    for (int row = 0; row < kKnownBytes / kRowBytes; ++row) {
      KG_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        Unit::Rounds(state.lanes[lane], Unit::FromMessage(block[row].rows[lane]) + Constants(row));
      }
    }
    return state;
  }

  template <int kKnownBytes>
  KG_INLINE static State Resume(const State& chaining, const State& begun, const Word* block) {
    constexpr int kKnownRows = kKnownBytes / kRowBytes;
    State state;
    KG_UNROLL
    for (int first = 0; first < kLanes; first += kStreams) {
      Running running[kLanes];
      ForEachInput<kKnownBytes == 0>(
          block, first, [&](int row, int lane, Row input) __attribute__((always_inline)) {
            if (row == kKnownRows) Start(running[lane], begun, lane);
            if (row >= kKnownRows) Unit::Rounds(running[lane], input);
            if (row == kRows - 1) Finish(running[lane], chaining, lane, state);
          });
    }
    return state;
  }

  struct Schedule {
    Row inputs[kRows][kLanes];
  };

  KG_INLINE static void Expand(const Word* block, Schedule& schedule) {
    KG_UNROLL
    for (int first = 0; first < kLanes; first += kStreams) {
      ForEachInput(block, first, [&](int row, int lane, Row input) __attribute__((always_inline)) {
        schedule.inputs[row][lane] = input;
      });
    }
  }

  // With no schedule to keep, the registers hold all lanes.
  template <int kKnownBytes>
  KG_INLINE static void ResumeShared(const State& chaining, const State& begun,
                                     const Schedule& schedule, int quarter, State (&states)[2]) {
    KG_UNROLL
    for (int i = 0; i < 2; ++i) {
      Running running[kLanes];
      KG_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) Start(running[lane], begun, lane);
      KG_UNROLL
      for (int row = kKnownBytes / kRowBytes; row < kRows; ++row) {
        KG_UNROLL
        for (auto& rows : running) Unit::Rounds(rows, schedule.inputs[row][quarter + i]);
      }
      KG_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) Finish(running[lane], chaining, lane, states[i]);
    }
  }

 private:
  // One lane's state during its rounds. It is no State, since those are kept in memory.
  using Running = Row[kStateRows];

  // Calls `take(row, lane, input)` with every row's input, for kStreams lanes in turn.
  //
  // A chain step's second block may be all padding. Its inputs can then be computed before the
  // loop, which Fetch would prevent.
  template <bool kMayBePadding = false, class Take>
  KG_INLINE static void ForEachInput(const Word* block, int first, const Take& take) {
    const Row* constants = reinterpret_cast<const Row*>(kConstants.values);
    KG_HIDE_VALUE(constants);
    Row w[kStreams][kBlockRows];
    KG_UNROLL
    for (int row = 0; row < kBlockRows; ++row) {
      KG_UNROLL
      for (int i = 0; i < kStreams; ++i) w[i][row] = Unit::FromMessage(block[row].rows[first + i]);
    }
    KG_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Row constant = kMayBePadding ? Constants(row) : Fetch(constants[row]);
      KG_UNROLL
      for (int i = 0; i < kStreams; ++i) {
        Row& oldest = w[i][row % kBlockRows];
        const Row input = oldest + constant;
        if (row + kBlockRows < kRows)
          oldest = Unit::NextRow(w[i], row % kBlockRows, kMayBePadding || row < kBlockRows);
        take(row, first + i, input);
      }
    }
  }

  // Loads a row just where it is needed. GCC would keep what is constant along a chain in
  // registers, and spill the running hashes for it.
  KG_INLINE static Row Fetch(const Row& stored) {
    Row row;
    asm volatile("ldr %q0, %1" : "=w"(row) : "m"(stored));
    return row;
  }

  KG_INLINE static void Start(Running& running, const State& begun, int lane) {
    KG_UNROLL
    for (int i = 0; i < kStateRows; ++i) running[i] = Fetch(begun.lanes[lane][i]);
  }

  KG_INLINE static void Finish(const Running& running, const State& chaining, int lane,
                               State& result) {
    KG_UNROLL
    for (int i = 0; i < kStateRows; ++i) {
      result.lanes[lane][i] = running[i] + Fetch(chaining.lanes[lane][i]);
    }
  }

  KG_INLINE static Row RowAt(const Scalar* words, int index) {
    Row row;
    __builtin_memcpy(&row, words + index * kRowWords, sizeof(row));
    return row;
  }

  alignas(Row) static constexpr RoundConstantTable<Scalar> kConstants =
      MakeRoundConstantTable<Scalar>();
  KG_INLINE static Row Constants(int row) { return RowAt(kConstants.values, row); }
};

}  // namespace keygrove
