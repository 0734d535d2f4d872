// The instructions that compute with registers and predicates.
#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tests/simulated_card/interpreter/forms.h"
#include "tests/simulated_card/interpreter/warp.h"

// For the few that hashes spend their time in. The loader picks the widest that the CPU has.
#define KG_VECTORIZED [[gnu::target_clones("avx512f", "avx2", "default")]]

namespace keygrove::simulated {
namespace {

// Sets the destination to `function` of the three sources, with their signs.
template <class Function>
[[gnu::always_inline]] inline void EachLane(const Instruction& in, Warp& warp, Function function) {
  const Source x = in.sources[0];
  const Source y = in.sources[1];
  const Source z = in.sources[2];
  const Lanes& a = warp[x];
  const Lanes& b = warp[y];
  const Lanes& c = warp[z];
  warp.Write(in.destination, [&](int lane) {
    return function((a[lane] ^ x.flip) + x.increment, (b[lane] ^ y.flip) + y.increment,
                    (c[lane] ^ z.flip) + z.increment);
  });
}

uint64_t Joined(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

// Moves. Their mode is the number of words.

void Move(const Instruction& in, Warp& warp) {
  for (uint32_t word = 0; word < in.mode; ++word) {
    const Lanes& source = warp[static_cast<Slot>(in.sources[0].slot + word)];
    warp.Write(in.destination + word, [&](int lane) { return source[lane]; });
  }
}

void Select(const Instruction& in, Warp& warp) {
  const LaneMask first = warp[in.inputs[0]];
  for (uint32_t word = 0; word < in.mode; ++word) {
    warp.Write(in.destination + word, [&](int lane) {
      return warp[static_cast<Slot>(in.sources[Has(first, lane) ? 0 : 1].slot + word)][lane];
    });
  }
}

void MoveToUniform(const Instruction& in, Warp& warp) {
  const uint32_t value = warp[in.sources[0]][std::countr_zero(warp.present())];
  warp.Write(in.destination, [&](int) { return value; });
}

// -0 * 0 + x in half precision is how the compiler loads a number through an idle unit.
void MoveHalves(const Instruction& in, Warp& warp) {
  warp.Write(in.destination, [&](int) { return in.numbers[0] << 16 | in.numbers[1]; });
}

// Logic.

// Bit 4a + 2b + c of the table is the result for those three bits.
[[gnu::always_inline]] inline uint32_t LookUp(uint32_t table, uint32_t a, uint32_t b, uint32_t c) {
  const auto row = [&](int index) { return -(table >> index & 1); };
  const auto choose = [](uint32_t by, uint32_t one, uint32_t zero) {
    return zero ^ (by & (one ^ zero));
  };
  return choose(a, choose(b, choose(c, row(7), row(6)), choose(c, row(5), row(4))),
                choose(b, choose(c, row(3), row(2)), choose(c, row(1), row(0))));
}

KG_VECTORIZED void Logic(const Instruction& in, Warp& warp) {
  const uint32_t table = in.numbers[0];
  const Lanes& a = warp[in.sources[0]];
  const Lanes& b = warp[in.sources[1]];
  const Lanes& c = warp[in.sources[2]];
  warp.Write(in.destination, [&](int lane) { return LookUp(table, a[lane], b[lane], c[lane]); });
}

void LogicAndTest(const Instruction& in, Warp& warp) {
  Logic(in, warp);
  warp.WritePredicate(in.outputs[0],
                      LanesWhere([&](int lane) { return warp[in.destination][lane] != 0; }));
}

// The second table is for the second output.
void PredicateLogic(const Instruction& in, Warp& warp) {
  warp.WritePredicate(in.outputs[0], LookUp(in.numbers[0], warp[in.inputs[0]], warp[in.inputs[1]],
                                            warp[in.inputs[2]]));
}

// As PTX's prmt: each four bits of the selector pick a byte, or its sign.
void PermuteBytes(const Instruction& in, Warp& warp) {
  EachLane(in, warp, [](uint32_t low, uint32_t selector, uint32_t high) {
    uint32_t result = 0;
    for (int place = 0; place < 4; ++place, selector >>= 4) {
      uint32_t byte = Joined(high, low) >> (8 * (selector & 7)) & 0xff;
      if ((selector & 8) != 0) byte = byte >= 0x80 ? 0xff : 0;
      result |= byte << (8 * place);
    }
    return result;
  });
}

// Shifts, each of two registers as one word: the low half, the distance, and the high half.

constexpr uint32_t kShiftLeft = 1;
constexpr uint32_t kShiftWraps = 2;  // The distance is taken modulo 32, and not clamped.
constexpr uint32_t kShiftSigned = 4;
constexpr uint32_t kShiftFar = 8;  // The distance is clamped to 63, not 32.
constexpr uint32_t kShiftHigh = 16;

void Shift(const Instruction& in, Warp& warp) {
  const auto is = [&](uint32_t flag) { return (in.mode & flag) != 0; };
  EachLane(in, warp, [&](uint32_t low, uint32_t distance, uint32_t high) {
    distance = is(kShiftWraps) ? distance % 32 : std::min(distance, is(kShiftFar) ? 63U : 32U);
    uint64_t word = Joined(high, low);
    if (is(kShiftLeft)) {
      word <<= distance;
    } else {
      word = is(kShiftSigned) ? static_cast<int64_t>(word) >> distance : word >> distance;
    }
    return static_cast<uint32_t>(is(kShiftHigh) ? word >> 32 : word);
  });
}

KG_VECTORIZED void LowOfRightShift(const Instruction& in, Warp& warp) {
  const uint32_t by = in.numbers[0];
  const Lanes& low = warp[in.sources[0]];
  const Lanes& high = warp[in.sources[1]];
  warp.Write(in.destination,
             [&](int lane) { return low[lane] >> by | high[lane] << 1 << (31 - by); });
}

KG_VECTORIZED void HighOfLeftShift(const Instruction& in, Warp& warp) {
  const uint32_t by = in.numbers[0];
  const Lanes& low = warp[in.sources[0]];
  const Lanes& high = warp[in.sources[1]];
  warp.Write(in.destination,
             [&](int lane) { return high[lane] << by | low[lane] >> 1 >> (31 - by); });
}

// Sums and products.

constexpr uint32_t kTakesCarry = 1;
constexpr uint32_t kSigned = 2;
constexpr uint32_t kHighHalf = 4;

KG_VECTORIZED void Add(const Instruction& in, Warp& warp) {
  EachLane(in, warp, [](uint32_t a, uint32_t b, uint32_t c) { return a + b + c; });
}

// Three terms can carry twice, so there are two predicates in, and two out.
KG_VECTORIZED void AddWithCarries(const Instruction& in, Warp& warp) {
  const auto [x, y, z] = in.sources;
  const Lanes& a = warp[x];
  const Lanes& b = warp[y];
  const Lanes& c = warp[z];
  const LaneMask first_in = in.mode == kTakesCarry ? warp[in.inputs[0]] : 0;
  const LaneMask second_in = in.mode == kTakesCarry ? warp[in.inputs[1]] : 0;
  const uint32_t increments = x.increment + y.increment + z.increment;
  Lanes sums;
  LaneMask first_out = 0;
  LaneMask second_out = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    uint32_t sum = increments + (first_in >> lane & 1) + (second_in >> lane & 1);
    uint32_t carries = 0;
    const auto add = [&](uint32_t term) {
      sum += term;
      carries += static_cast<uint32_t>(sum < term);
    };
    add(a[lane] ^ x.flip);
    add(b[lane] ^ y.flip);
    add(c[lane] ^ z.flip);
    sums[lane] = sum;
    first_out |= static_cast<LaneMask>(carries >= 1) << lane;
    second_out |= static_cast<LaneMask>(carries >= 2) << lane;
  }
  warp.Write(in.destination, [&](int lane) { return sums[lane]; });
  warp.WritePredicate(in.outputs[0], first_out);
  warp.WritePredicate(in.outputs[1], second_out);
}

KG_VECTORIZED void AddWide(const Instruction& in, Warp& warp) {
  const auto term = [&](const Source& source, int lane) {
    return (warp.Wide(source.slot, lane) ^ Joined(source.flip, source.flip)) + source.increment;
  };
  warp.WriteWide(in.destination, [&](int lane) {
    return term(in.sources[0], lane) + term(in.sources[1], lane) + term(in.sources[2], lane);
  });
}

KG_VECTORIZED void MultiplyAdd(const Instruction& in, Warp& warp) {
  EachLane(in, warp, [](uint32_t a, uint32_t b, uint32_t c) { return a * b + c; });
}

KG_VECTORIZED void MultiplyAddCarry(const Instruction& in, Warp& warp) {
  const LaneMask carry = warp[in.inputs[0]];
  EachLane(in, warp, [](uint32_t a, uint32_t b, uint32_t c) { return a * b + c; });
  const Lanes& sum = warp[in.destination];
  warp.Write(in.destination, [&](int lane) { return sum[lane] + (carry >> lane & 1); });
}

KG_VECTORIZED void MultiplyAddWide(const Instruction& in, Warp& warp) {
  const Lanes& a = warp[in.sources[0]];
  const Lanes& b = warp[in.sources[1]];
  const auto extend = [is_signed = in.mode == kSigned](uint32_t word) {
    return is_signed ? static_cast<uint64_t>(static_cast<int32_t>(word)) : word;
  };
  const auto result = [&](int lane) {
    return extend(a[lane]) * extend(b[lane]) + warp.Wide(in.sources[2].slot, lane);
  };
  if (in.mode == kHighHalf) {
    warp.Write(in.destination, [&](int lane) { return static_cast<uint32_t>(result(lane) >> 32); });
  } else {
    warp.WriteWide(in.destination, result);
  }
}

// One half of (third:first << n), plus the second. If signed, the first extends its own sign.
void ShiftAndAdd(const Instruction& in, Warp& warp) {
  const LaneMask carry = (in.mode & kTakesCarry) != 0 ? warp[in.inputs[0]] : 0;
  const auto sum = [&](int lane) {
    const uint32_t low = warp[in.sources[0]][lane];
    const uint32_t high = (in.mode & kSigned) != 0 ? -(low >> 31) : warp[in.sources[2]][lane];
    const uint64_t shifted = Joined(high, low) << in.numbers[0];
    const auto half = static_cast<uint32_t>((in.mode & kHighHalf) != 0 ? shifted >> 32 : shifted);
    return uint64_t{half} + warp[in.sources[1]][lane] + (carry >> lane & 1);
  };
  const LaneMask carry_out = LanesWhere([&](int lane) { return sum(lane) >> 32 != 0; });
  warp.Write(in.destination, [&](int lane) { return static_cast<uint32_t>(sum(lane)); });
  warp.WritePredicate(in.outputs[0], carry_out);
}

// The minimum where the predicate holds, and the maximum elsewhere.
void MinimumOrMaximum(const Instruction& in, Warp& warp) {
  const LaneMask wants_minimum = warp[in.inputs[0]];
  const uint32_t bias = in.mode == kSigned ? 1U << 31 : 0;
  warp.Write(in.destination, [&](int lane) {
    const uint32_t a = warp[in.sources[0]][lane];
    const uint32_t b = warp[in.sources[1]][lane];
    return ((a ^ bias) < (b ^ bias)) == Has(wants_minimum, lane) ? a : b;
  });
}

// Comparisons. Their mode has the outcomes that count as true.

constexpr uint32_t kIfLess = 1;
constexpr uint32_t kIfEqual = 2;
constexpr uint32_t kIfGreater = 4;
constexpr uint32_t kCompareSigned = 8;
constexpr uint32_t kOrInput = 16;  // Otherwise the result is ANDed with the input.

void Compare(const Instruction& in, Warp& warp) {
  const uint32_t bias = (in.mode & kCompareSigned) != 0 ? 1U << 31 : 0;
  const LaneMask holds = LanesWhere([&](int lane) {
    const uint32_t a = warp[in.sources[0]][lane] ^ bias;
    const uint32_t b = warp[in.sources[1]][lane] ^ bias;
    if (a == b) return (in.mode & kIfEqual) != 0;
    return (in.mode & (a < b ? kIfLess : kIfGreater)) != 0;
  });
  const LaneMask input = warp[in.inputs[0]];
  warp.WritePredicate(in.outputs[0], (in.mode & kOrInput) != 0 ? holds | input : holds & input);
}

// Functions of one word.

template <uint32_t (*kFunction)(uint32_t)>
void Apply(const Instruction& in, Warp& warp) {
  EachLane(in, warp, [](uint32_t a, uint32_t, uint32_t) { return kFunction(a); });
}

uint32_t CountOnes(uint32_t word) { return std::popcount(word); }
uint32_t FindLeadingOne(uint32_t word) { return std::bit_width(word) - 1; }

// A division starts from an estimate in floating point, which these three make.
uint32_t ToFloatRoundingUp(uint32_t word) {
  const auto nearest = static_cast<float>(word);
  const bool is_below = static_cast<double>(nearest) < word;
  return std::bit_cast<uint32_t>(nearest) + (is_below ? 1 : 0);
}
uint32_t Reciprocal(uint32_t bits) {
  return std::bit_cast<uint32_t>(1 / std::bit_cast<float>(bits));
}
uint32_t FromFloatTruncating(uint32_t bits) {
  const double value = std::bit_cast<float>(bits);
  return value > 0 ? static_cast<uint32_t>(std::min(value, 4294967295.0)) : 0;
}

void AppendComparisons(std::vector<Form>& forms) {
  constexpr std::pair<const char*, uint32_t> kRelations[] = {
      {"LT", kIfLess},    {"LE", kIfLess | kIfEqual},    {"EQ", kIfEqual},
      {"GT", kIfGreater}, {"GE", kIfGreater | kIfEqual}, {"NE", kIfLess | kIfGreater}};
  for (const auto& [relation, outcomes] : kRelations) {
    for (const auto& [type, sign] : {std::pair("", kCompareSigned), std::pair(".U32", 0U)}) {
      for (const auto& [logic, join] : {std::pair(".AND", 0U), std::pair(".OR", kOrInput)}) {
        forms.push_back({absl::StrCat("ISETP.", relation, type, logic), "q PT a a p", Compare,
                         outcomes | sign | join});
      }
    }
  }
}

}  // namespace

std::vector<Form> ArithmeticForms() {
  std::vector<Form> forms = {
      {"MOV", "d a", Move, 1},
      {"MOV.64", "d64 a64", Move, 2},
      {"CS2R", "d64 SRZ", Move, 2},
      {"SEL", "d a a p", Select, 1},
      {"SEL.64", "d64 a64 a64 p", Select, 2},
      {"R2UR", "d a", MoveToUniform},
      {"HFMA2", "d -RZ RZ half half", MoveHalves},
      {"HFMA2.MMA", "d -RZ RZ half half", MoveHalves},

      {"LOP3.LUT", "d a a a n !PT", Logic},
      {"LOP3.LUT", "q d a a a n !PT", LogicAndTest},
      {"PLOP3.LUT", "q PT p p p n n", PredicateLogic},
      {"PRMT", "d a a a", PermuteBytes},

      // A fixed distance is only a quicker case of the general shift below.
      {"SHF.R.W.U32", "d a n<32 a", LowOfRightShift},
      {"SHF.R.U64", "d a n<32 a", LowOfRightShift},
      {"SHF.R.U32.HI", "d RZ n<32 a", LowOfRightShift},
      {"SHF.L.W.U32.HI", "d a n<32 a", HighOfLeftShift},
      {"SHF.L.U64.HI", "d a n<32 a", HighOfLeftShift},
      {"SHF.R.W.U32", "d a a a", Shift, kShiftWraps},
      {"SHF.R.U64", "d a a a", Shift, kShiftFar},
      {"SHF.R.U32.HI", "d a a a", Shift, kShiftHigh},
      {"SHF.R.S32.HI", "d a a a", Shift, kShiftSigned | kShiftHigh},
      {"SHF.L.U32", "d a a a", Shift, kShiftLeft},
      {"SHF.L.U32.HI", "d a a a", Shift, kShiftLeft | kShiftHigh},
      {"SHF.L.W.U32.HI", "d a a a", Shift, kShiftLeft | kShiftWraps | kShiftHigh},
      {"SHF.L.U64.HI", "d a a a", Shift, kShiftLeft | kShiftFar | kShiftHigh},

      {"VIADD", "d -a -a", Add},
      {"IADD3", "d -a -a -a", Add},
      {"IADD3", "d PT PT -a -a -a", Add},
      {"IADD3", "d q -a -a -a", AddWithCarries},
      {"IADD3", "d q q -a -a -a", AddWithCarries},
      {"IADD3.X", "d ~a ~a ~a p p", AddWithCarries, kTakesCarry},
      {"IADD3.X", "d q q ~a ~a ~a p p", AddWithCarries, kTakesCarry},
      {"IADD.64", "d64 -a64 -a64", AddWide},
      {"IADD3.64", "d64 PT PT -a64 -a64 -a64", AddWide},

      // The modifiers of the first six only tell the reader what the product is used for.
      {"IMAD", "d a a -a", MultiplyAdd},
      {"IMAD.U32", "d a a -a", MultiplyAdd},
      {"IMAD.IADD", "d a a -a", MultiplyAdd},
      {"IMAD.MOV", "d a a -a", MultiplyAdd},
      {"IMAD.MOV.U32", "d a a -a", MultiplyAdd},
      {"IMAD.SHL.U32", "d a a -a", MultiplyAdd},
      {"IMAD.X", "d a a ~a p", MultiplyAddCarry},
      {"IMAD.WIDE", "d64 a a a64", MultiplyAddWide, kSigned},
      {"IMAD.WIDE.U32", "d64 a a a64", MultiplyAddWide},
      {"IMAD.HI.U32", "d a a a64", MultiplyAddWide, kHighHalf},

      {"LEA", "d a a n<32", ShiftAndAdd},
      {"LEA", "d q a a n<32", ShiftAndAdd},
      {"LEA.HI", "d a a a n<32", ShiftAndAdd, kHighHalf},
      {"LEA.HI.X", "d a a a n<32 p", ShiftAndAdd, kHighHalf | kTakesCarry},
      {"LEA.HI.SX32", "d a a n<32", ShiftAndAdd, kHighHalf | kSigned},
      {"LEA.HI.X.SX32", "d a a n<32 p", ShiftAndAdd, kHighHalf | kSigned | kTakesCarry},

      {"IMNMX", "d a a p", MinimumOrMaximum, kSigned},
      {"IMNMX.U32", "d a a p", MinimumOrMaximum},
      {"VIMNMX", "d a a p", MinimumOrMaximum, kSigned},
      {"VIMNMX.U32", "d a a p", MinimumOrMaximum},
      {"VIMNMX.U32", "d PT PT a a p", MinimumOrMaximum},

      {"POPC", "d a", Apply<CountOnes>},
      {"FLO.U32", "d a", Apply<FindLeadingOne>},
      {"I2F.U32.RP", "d a", Apply<ToFloatRoundingUp>},
      {"MUFU.RCP", "d a", Apply<Reciprocal>},
      {"F2I.FTZ.U32.TRUNC.NTZ", "d a", Apply<FromFloatTruncating>},
  };
  AppendComparisons(forms);
  return forms;
}

}  // namespace keygrove::simulated
