// Reads the small part of PTX, nvcc's intermediate language, that the kernels compile to. Anything
// else ends the program with a message, so that it cannot be run wrongly.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace keygrove::ptx {

// clang-format off
enum class Op : uint8_t {
  kMov, kAdd, kSub, kMul, kMad, kDiv, kRem, kAnd, kOr, kXor, kNot, kLop3, kShl, kShr, kFunnelLeft,
  kFunnelRight, kBfi, kSelp, kEq, kNe, kLt, kLe, kGt, kGe, kLoad, kStore, kBranch, kCall, kBarrier,
  kReturn,
};
// clang-format on

// Every operand is a slot of the running function: a register, a constant or a variable's address.
using Slot = uint32_t;
inline constexpr Slot kAlways = 0;  // Holds one.
inline constexpr Slot kBlockSlot = 1;
inline constexpr Slot kBlockSizeSlot = 2;
inline constexpr Slot kThreadSlot = 3;

struct Instruction {
  Op op = Op::kReturn;
  uint8_t bits = 64;  // Of the sources.
  uint8_t result_bits = 64;
  bool is_signed = false;
  bool is_shared = false;
  bool runs_if = true;
  uint8_t count = 0;  // Of the operands.
  Slot guard = kAlways;
  // The result comes first. A load or a store has its address there, and then its values.
  Slot operands[5] = {};
  int32_t number = 0;  // An address's offset, a branch's target, or an index into `calls`.
};

// A parameter or a local array, in the function's frame.
struct Variable {
  Slot slot = 0;
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct Function {
  struct Call {
    const Function* callee = nullptr;
    std::vector<Variable> parameters;
  };

  std::vector<Variable> parameters;  // A function that is no kernel has its result first.
  std::vector<Variable> variables;
  uint32_t frame_bytes = 0;
  uint32_t shared_bytes = 0;
  std::vector<uint64_t> slots = {1, 0, 0, 0};
  std::vector<Instruction> code;
  std::vector<Call> calls;
};

struct Program {
  std::map<std::string, Function> functions;  // By their mangled names.
  std::deque<std::vector<uint8_t>> constants;
};

Program ReadProgram(std::string_view text);

}  // namespace keygrove::ptx
