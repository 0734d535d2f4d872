// What every caller of the CPU's lane kernels needs: finding them, filling them, wiping after them.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/lanes/lane_kernel.h"

namespace keygrove {

using SelectKernel = LaneKernel (*)(const LeafParams&);

struct InstructionSet {
  std::string name;
  std::string needs;
  bool supported = false;
  SelectKernel select = nullptr;
  std::string outrun_by = "";  // As in BackendOffer.
};

// This platform's, from "portable" to the one that suits a signer best. "avx512-x2" has too many
// lanes for that.
const std::vector<InstructionSet>& InstructionSets();

// Those of every platform, since a client may name one to a server of another.
inline constexpr const char* kInstructionSetNames[] = {
    "portable", "avx2", "sha-ni", "avx512-sha", "avx512-x2", "avx512", "arm-sha2", "arm-sha3"};

// False if the kernel has large frames, and this thread is not known to have room for them.
bool HasStackFor(const LaneKernel& kernel);

// The kernels spill seeds and chain values to the stack. Call this from the frame that called them.
void WipeKernelStack(int frame_bytes = kMaxFrameBytes);

// Collects tasks and hands them to `run` a full set of lanes at a time.
template <class Task>
class LaneFiller {
 public:
  LaneFiller(int lanes, std::function<void(const Task*)> run)
      : lanes_(lanes), run_(std::move(run)) {}

  void Add(const Task& task) {
    tasks_[size_++] = task;
    if (size_ == lanes_) Flush();
  }

  void Flush() {
    if (size_ == 0) return;
    std::fill(tasks_.begin() + size_, tasks_.end(), tasks_[size_ - 1]);
    run_(tasks_.data());
    size_ = 0;
  }

 private:
  int lanes_;
  std::function<void(const Task*)> run_;
  std::array<Task, kMaxLanes> tasks_;
  int size_ = 0;
};

}  // namespace keygrove
