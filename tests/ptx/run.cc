#include "tests/ptx/run.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/log/check.h"
#include "kernels/cuda/warp.h"

namespace keygrove::ptx {
namespace {

uint64_t LowBits(uint64_t bits) { return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1; }

uint64_t FromTable(uint64_t table, uint64_t x, uint64_t y, uint64_t z) {
  const auto choose = [](uint64_t test, uint64_t one, uint64_t zero) {
    return ((one ^ zero) & test) ^ zero;
  };
  const auto rows = [&](int first) {
    return choose(z, -(table >> (first + 1) & 1), -(table >> first & 1));
  };
  return choose(x, choose(y, rows(6), rows(4)), choose(y, rows(2), rows(0)));
}

// One call of a function.
class Frame {
 public:
  Frame(const Function& function, GridPoint point)
      : function_(function), point_(point), slots_(function.slots), bytes_(function.frame_bytes) {
    slots_[kBlockSlot] = point.block;
    slots_[kBlockSizeSlot] = point.block_size;
    slots_[kThreadSlot] = point.thread;
    for (const Variable& variable : function.variables) {
      slots_[variable.slot] = reinterpret_cast<uintptr_t>(At(variable));
    }
  }

  uint8_t* At(const Variable& variable) { return &bytes_[variable.offset]; }

  void Run() {
    for (size_t next = 0;;) {
      const Instruction& instruction = function_.code[next++];
      if ((slots_[instruction.guard] != 0) != instruction.runs_if) continue;
      if (instruction.op < Op::kLoad) {
        slots_[instruction.operands[0]] = Compute(instruction) & LowBits(instruction.result_bits);
      } else if (instruction.op == Op::kBranch) {
        next = instruction.number;
      } else if (instruction.op == Op::kCall) {
        Call(function_.calls[instruction.number]);
      } else if (instruction.op == Op::kBarrier) {
        point_.warp->Sync(point_.thread % kWarpSize);
      } else if (instruction.op == Op::kReturn) {
        return;
      } else {
        LoadOrStore(instruction);
      }
    }
  }

 private:
  uint64_t Compute(const Instruction& instruction) const {
    const auto raw = [&](int index) { return slots_[instruction.operands[index]]; };
    // A signed value is extended to 64 bits.
    const uint64_t sign = instruction.is_signed ? uint64_t{1} << (instruction.bits - 1) : 0;
    const uint64_t a = ((raw(1) & LowBits(instruction.bits)) ^ sign) - sign;
    const uint64_t b = ((raw(2) & LowBits(instruction.bits)) ^ sign) - sign;
    const uint64_t to_unsigned = instruction.is_signed ? uint64_t{1} << 63 : 0;
    // clang-format off
    switch (instruction.op) {
      case Op::kAdd: return a + b;
      case Op::kSub: return a - b;
      case Op::kMul: return a * b;
      case Op::kMad: return a * b + raw(3);
      case Op::kDiv: return a / b;
      case Op::kRem: return a % b;
      case Op::kAnd: return a & b;
      case Op::kOr: return a | b;
      case Op::kXor: return a ^ b;
      case Op::kNot: return ~a;
      case Op::kLop3: return FromTable(raw(4), a, b, raw(3));
      case Op::kShl: return raw(2) >= 64 ? 0 : a << raw(2);
      case Op::kShr: return ShiftRight(a, raw(2), instruction.is_signed);
      case Op::kFunnelLeft: return (b << 32 | a) << (raw(3) % 32) >> 32;
      case Op::kFunnelRight: return (b << 32 | a) >> (raw(3) % 32);
      case Op::kBfi: return b ^ ((b ^ a << raw(3)) & LowBits(raw(4)) << raw(3));
      case Op::kSelp: return raw(3) != 0 ? a : b;
      case Op::kEq: return a == b ? 1 : 0;
      case Op::kNe: return a != b ? 1 : 0;
      case Op::kLt: return (a ^ to_unsigned) < (b ^ to_unsigned) ? 1 : 0;
      case Op::kLe: return (a ^ to_unsigned) <= (b ^ to_unsigned) ? 1 : 0;
      case Op::kGt: return (a ^ to_unsigned) > (b ^ to_unsigned) ? 1 : 0;
      case Op::kGe: return (a ^ to_unsigned) >= (b ^ to_unsigned) ? 1 : 0;
      default: return a;
    }
    // clang-format on
  }

  static uint64_t ShiftRight(uint64_t value, uint64_t bits, bool is_signed) {
    const uint64_t fill = is_signed ? -(value >> 63) : 0;
    return bits >= 64 ? fill : (value ^ fill) >> bits ^ fill;
  }

  void LoadOrStore(const Instruction& instruction) {
    alignas(16) static std::array<uint8_t, 48 << 10> shared;
    const size_t width = instruction.bits / 8;
    const size_t size = width * (instruction.count - 1);
    uint64_t address = slots_[instruction.operands[0]] + instruction.number;
    CHECK_EQ(address % size, 0U) << "a card would refuse this misaligned address";
    if (instruction.is_shared) {
      address &= LowBits(32);
      CHECK_LE(address + size, std::min<size_t>(function_.shared_bytes, shared.size()));
      address += reinterpret_cast<uintptr_t>(shared.data());
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the emulated card's addresses are the host's.
    auto* memory = reinterpret_cast<uint8_t*>(address);
    for (size_t i = 1; i < instruction.count; ++i, memory += width) {
      uint64_t& value = slots_[instruction.operands[i]];
      if (instruction.op == Op::kStore) {
        std::memcpy(memory, &value, width);
      } else {
        value = 0;
        std::memcpy(&value, memory, width);
      }
    }
  }

  void Call(const Function::Call& call) {
    Frame callee(*call.callee, point_);
    const std::vector<Variable>& theirs = call.callee->parameters;
    CHECK(std::ranges::equal(theirs, call.parameters, {}, &Variable::size, &Variable::size));
    for (size_t i = 1; i < theirs.size(); ++i) {
      std::memcpy(callee.At(theirs[i]), At(call.parameters[i]), theirs[i].size);
    }
    callee.Run();
    std::memcpy(At(call.parameters[0]), callee.At(theirs[0]), theirs[0].size);
  }

  const Function& function_;
  const GridPoint point_;
  std::vector<uint64_t> slots_;
  std::vector<uint8_t> bytes_;
};

}  // namespace

void RunThread(const Function& kernel, const LaunchArgs& args, GridPoint point) {
  CHECK(kernel.parameters.size() == 1 && kernel.parameters[0].size == sizeof(args));
  Frame frame(kernel, point);
  std::memcpy(frame.At(kernel.parameters[0]), &args, sizeof(args));
  frame.Run();
}

}  // namespace keygrove::ptx
