#include "tests/simulated_card/interpreter/warp.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tests/simulated_card/interpreter/stop.h"

namespace keygrove::simulated {

Warp::Warp(Block& block, uint32_t first_thread, uint32_t threads)
    : block_(block), first_thread_(first_thread), alive_(kAllLanes >> (kLanes - threads)) {
  // A card does not clear its registers either.
  Lanes rubbish;
  rubbish.fill(0xdeadbeef);
  slots_.reserve(kFirstLiteralSlot + block.literals.size());
  slots_.resize(kZeroSlot, rubbish);
  slots_.resize(kFirstLiteralSlot, Lanes());
  slots_.insert(slots_.end(), block.literals.begin(), block.literals.end());
  predicates_[kTruePredicate] = kAllLanes;
  for (int lane = 0; lane < kLanes; ++lane) stacks_.emplace_back(block.kernel.facts.stack_bytes);
  members_[kWarpBarrier] = kAllLanes;
  parked_.push_back({alive_});
}

void Warp::Run() {
  const absl::Span<const Instruction> instructions = block_.kernel.program.instructions;
  Release(kBlockBarrier);
  while (ResumeAGroup()) {
    while (running_.lanes != 0) {
      if (running_.next >= instructions.size()) Fail("a thread has left the kernel's code");
      if (block_.is_traced) trace_.push_back(running_.next);
      const Instruction& instruction = instructions[running_.next++];
      active_ = running_.lanes & (*this)[instruction.guard];
      if (active_ == 0) continue;
      if (instruction.is_uniform) active_ = kAllLanes;
      instruction.execute(instruction, *this);
    }
  }
  if (std::ranges::any_of(parked_, [](Group group) { return group.waits_at != kBlockBarrier; })) {
    Fail("the lanes of a warp wait for each other at different barriers");
  }
}

void Warp::Jump(LaneMask lanes, uint32_t address) {
  const uint32_t target = address / kInstructionBytes;
  if (lanes == running_.lanes) {
    running_.next = target;
  } else {
    Park({lanes, target});
  }
}

void Warp::Wait(LaneMask lanes, uint32_t barrier) { Park({lanes, running_.next, barrier}); }

void Warp::Exit(LaneMask lanes) {
  running_.lanes &= ~lanes;
  alive_ &= ~lanes;
}

void Warp::Park(Group group) {
  running_.lanes &= ~group.lanes;
  if (group.lanes != 0) parked_.push_back(group);
}

void Warp::Release(uint32_t barrier) {
  for (Group& group : parked_) {
    if (group.waits_at == barrier) group.waits_at = kNoBarrier;
  }
}

bool Warp::ResumeAGroup() {
  std::array<LaneMask, kNoBarrier + 1> waiting = {};
  for (const Group& group : parked_) waiting[group.waits_at] |= group.lanes;
  for (uint32_t barrier = 0; barrier <= kWarpBarrier; ++barrier) {
    if (waiting[barrier] != 0 && (members_[barrier] & alive_ & ~waiting[barrier]) == 0) {
      Release(barrier);
    }
  }
  // The group that is furthest behind goes first, with all others that are at the same place.
  const auto first = std::ranges::min_element(parked_, {}, [](const Group& group) {
    return std::pair(group.waits_at != kNoBarrier, group.next);
  });
  if (first == parked_.end() || first->waits_at != kNoBarrier) return false;
  running_ = {0, first->next};
  std::erase_if(parked_, [&](const Group& group) {
    const bool joins = group.waits_at == kNoBarrier && group.next == running_.next;
    if (joins) running_.lanes |= group.lanes;
    return joins;
  });
  return true;
}

void Warp::Fail(std::string_view reason) const {
  Stop(absl::StrCat(reason, ", at /*",
                    absl::Hex((running_.next - 1) * kInstructionBytes, absl::kZeroPad4),
                    "*/ in block ", block_.index, " of ", block_.kernel.name));
}

}  // namespace keygrove::simulated
