// One warp: its registers, and which of its 32 lanes are at which instruction.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "tests/simulated_card/interpreter/instruction.h"
#include "tests/simulated_card/interpreter/kernel.h"
#include "tests/simulated_card/interpreter/memory.h"

namespace keygrove::simulated {

// What the warps of one block have in common.
struct Block {
  const Kernel& kernel;
  absl::Span<const Region> constant_banks;
  absl::Span<const Lanes> literals;
  DeviceMemory& global_memory;
  Region shared_memory;
  uint32_t index;
  bool is_traced = false;
};

// Lanes that take different branches form groups, which run one at a time until a barrier joins
// them again.
class Warp {
 public:
  // B0 to B15 are the compiler's, for joining lanes after a branch.
  static constexpr uint32_t kConvergenceBarriers = 16;
  static constexpr uint32_t kWarpBarrier = 16;   // __syncwarp
  static constexpr uint32_t kBlockBarrier = 17;  // __syncthreads

  Warp(Block& block, uint32_t first_thread, uint32_t threads);

  // Runs until each lane has exited or waits at the block's barrier. The next call passes that
  // barrier.
  void Run();
  bool HasExited() const { return alive_ == 0; }
  // Empty unless its block is traced.
  const Trace& trace() const { return trace_; }

  // The rest is for the instructions.

  Block& block() const { return block_; }
  uint32_t first_thread() const { return first_thread_; }
  Region& stack(int lane) { return stacks_[lane]; }

  // The lanes that are at this instruction, and those that it changes.
  LaneMask present() const { return running_.lanes; }
  LaneMask active() const { return active_; }

  const Lanes& operator[](Slot slot) const { return slots_[slot]; }
  const Lanes& operator[](Source source) const { return slots_[source.slot]; }
  LaneMask operator[](Predicate input) const { return predicates_[input.index] ^ input.flip; }
  uint64_t Wide(Slot slot, int lane) const {
    return uint64_t{slots_[slot + 1][lane]} << 32 | slots_[slot][lane];
  }

  // Each sets the active lanes to `value_of(lane)`, which may read what is being written.
  template <class Function>
  void Write(Slot slot, Function value_of);
  template <class Function>
  void WriteWide(Slot slot, Function value_of);
  void WritePredicate(uint8_t index, LaneMask value) {
    predicates_[index] = (predicates_[index] & ~active_) | (value & active_);
  }

  // Each takes some of the present lanes elsewhere.
  void Jump(LaneMask lanes, uint32_t address);
  void Wait(LaneMask lanes, uint32_t barrier);
  void Exit(LaneMask lanes);

  // The lanes for which a convergence barrier waits.
  LaneMask& members(uint32_t barrier) { return members_.at(barrier); }

  // Stops the process, and names the kernel and the instruction.
  [[noreturn]] void Fail(std::string_view reason) const;

 private:
  static constexpr uint32_t kNoBarrier = 18;

  struct Group {
    LaneMask lanes = 0;
    uint32_t next = 0;  // The index of an instruction.
    uint32_t waits_at = kNoBarrier;
  };

  void Park(Group group);
  void Release(uint32_t barrier);
  // Makes a parked group the running one, if any can run.
  bool ResumeAGroup();

  Block& block_;
  uint32_t first_thread_;
  std::vector<Lanes> slots_;
  std::array<LaneMask, kDiscardPredicate + 1> predicates_ = {};
  std::vector<Region> stacks_;

  Trace trace_;
  LaneMask alive_;
  LaneMask active_ = 0;
  Group running_;
  std::vector<Group> parked_;
  std::array<LaneMask, kWarpBarrier + 1> members_ = {};
};

inline bool Has(LaneMask lanes, int lane) { return (lanes >> lane & 1) != 0; }

// The lanes for which `is_true(lane)`.
template <class Function>
LaneMask LanesWhere(Function is_true) {
  LaneMask lanes = 0;
  for (int lane = 0; lane < kLanes; ++lane) lanes |= static_cast<LaneMask>(is_true(lane)) << lane;
  return lanes;
}

// Inlined, so that it is compiled for the instruction set of its caller.
template <class Function>
[[gnu::always_inline]] inline void Warp::Write(Slot slot, Function value_of) {
  Lanes values;
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = value_of(lane);
  Lanes& target = slots_[slot];
  const LaneMask active = active_;
  if (active == kAllLanes) {
    for (int lane = 0; lane < kLanes; ++lane) target[lane] = values[lane];
    return;
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint32_t taken = -(active >> lane & 1);
    target[lane] = (values[lane] & taken) | (target[lane] & ~taken);
  }
}

template <class Function>
[[gnu::always_inline]] inline void Warp::WriteWide(Slot slot, Function value_of) {
  std::array<uint64_t, kLanes> values;
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = value_of(lane);
  Write(slot, [&](int lane) { return static_cast<uint32_t>(values[lane]); });
  Write(slot + 1, [&](int lane) { return static_cast<uint32_t>(values[lane] >> 32); });
}

}  // namespace keygrove::simulated
