// A kernel's instructions, once they have been decoded.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace keygrove::simulated {

inline constexpr int kLanes = 32;  // The threads of a warp.
using LaneMask = uint32_t;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};

// One word for each lane.
struct alignas(64) Lanes : std::array<uint32_t, kLanes> {};

// A warp keeps every kind of operand in one array of Lanes, so that no instruction need ask which
// kind it has. A slot is a place in that array; a wider operand goes on into the next slots.
using Slot = uint16_t;
inline constexpr Slot kFirstUniformSlot = 256;  // The threads' own registers come before.
inline constexpr Slot kUniformRegisters = 80;
inline constexpr Slot kZeroSlot = kFirstUniformSlot + kUniformRegisters;  // RZ, when it is read.
inline constexpr Slot kDiscardSlot = kZeroSlot + 4;                       // RZ, when it is written.
inline constexpr Slot kFirstLiteralSlot = kDiscardSlot + 4;

// A word that is the same throughout a launch.
struct Literal {
  std::optional<uint32_t> bank;  // With a constant bank, `value` is an offset in it.
  uint32_t value = 0;

  auto operator<=>(const Literal&) const = default;
};

// The operand is (slot ^ flip) + increment, which gives x, ~x and -x without a branch.
struct Source {
  Slot slot = kZeroSlot;
  uint32_t flip = 0;
  uint32_t increment = 0;
};

inline constexpr uint8_t kTruePredicate = 7;  // PT, when it is read. P0 to P6 come before.
inline constexpr uint8_t kFirstUniformPredicate = 8;
inline constexpr uint8_t kDiscardPredicate = 15;  // PT, when it is written.

struct Predicate {
  uint8_t index = kTruePredicate;
  LaneMask flip = 0;
};

// base * scale + uniform + offset.
struct Address {
  Slot base = kZeroSlot;
  bool base_is_wide = false;
  uint8_t scale = 1;
  Slot uniform = kZeroSlot;
  int32_t offset = 0;
  uint32_t bank = 0;  // For constant memory.
};

class Warp;
struct Instruction;
using Execute = void (*)(const Instruction& instruction, Warp& warp);

// The operands of each kind are in the listing's order. forms.h gives their names in a pattern.
struct Instruction {
  Execute execute = nullptr;
  uint32_t mode = 0;
  Predicate guard;
  bool is_uniform = false;  // It writes what the whole warp shares.
  Slot destination = kDiscardSlot;
  std::array<uint8_t, 2> outputs = {kDiscardPredicate, kDiscardPredicate};
  std::array<Source, 3> sources;
  std::array<Predicate, 3> inputs;
  std::array<uint32_t, 2> numbers = {};
  Address address;
};

inline constexpr uint32_t kInstructionBytes = 16;

struct Program {
  std::vector<Instruction> instructions;
  std::vector<Literal> literals;  // They fill the slots from kFirstLiteralSlot on.
};

}  // namespace keygrove::simulated
