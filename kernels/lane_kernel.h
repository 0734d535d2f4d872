// The contract between the CPU back ends' common driver and the code for one instruction set.
#pragma once

#include <cstdint>

#include "kernels/tree_input.h"
#include "schemes/tree.h"

namespace keygrove {

inline constexpr int kMaxLanes = 16;

// One lane's work. Several lanes may hold the same task.
struct NodeTask {
  const TreeInput* tree = nullptr;
  uint32_t index = 0;
  const Node* children = nullptr;  // Left, then right; unused for a leaf.
  Node* result = nullptr;
};

// Each function reads exactly `lanes` tasks, and leaves secrets on the stack for its caller to
// wipe.
struct LaneKernel {
  int lanes = 0;  // Zero if the instruction set has no kernel for this hash.
  void (*leaves)(const LeafParams& params, const NodeTask* tasks) = nullptr;
  void (*parents)(uint32_t level, const NodeTask* tasks) = nullptr;
};

// Call these only on a CPU that has the instruction set.
LaneKernel PortableKernel(const LeafParams& params);
LaneKernel Avx2Kernel(const LeafParams& params);
LaneKernel ShaNiKernel(const LeafParams& params);
LaneKernel Avx512Kernel(const LeafParams& params);

}  // namespace keygrove
