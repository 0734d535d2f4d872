// The contract between the CPU back ends' common driver and the code for one instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/tree_input.h"
#include "schemes/core/counter_blocks.h"
#include "schemes/core/swifft_task.h"
#include "schemes/core/tree.h"

#define KG_WIPE_REGISTERS [[gnu::zero_call_used_regs("all")]]

namespace keygrove {

inline constexpr int kMaxLanes = 32;

// lanes.bzl has the compiler refuse a function with a larger stack frame. Kernels within it run on
// any thread that the C library accepts.
inline constexpr int kMaxFrameBytes = 40 * 1024;

// One lane's work. Several lanes may hold the same task.
struct NodeTask {
  const TreeInput* tree = nullptr;
  uint32_t index = 0;
  const Node* children = nullptr;  // Left, then right. For a leaf: null, or its chains' ends.
  Node* result = nullptr;
  LeafIndex leaf = 0;  // For a node of an L-tree.
};

// One lane's part of a Winternitz chain: the steps from `begin` up to `end`.
struct ChainTask {
  const TreeInput* tree = nullptr;
  LeafIndex leaf = 0;
  uint32_t chain = 0;
  int begin = 0;
  int end = 0;
  Node* value = nullptr;
};

// Any number of one leaf's chains: each from its digit to its end, or from its secret to its digit.
struct LeafChains {
  const TreeInput* tree = nullptr;
  LeafIndex leaf = 0;
  const uint32_t* longest_first = nullptr;  // Their numbers. Each must have a step to take.
  int count = 0;
  const uint8_t* digits = nullptr;  // This and `values` go by those numbers.
  uint8_t* values = nullptr;
  size_t stride = 0;  // From one value to the next.
  int last_digit = 0;
};

// Each function reads exactly `lanes` tasks, which for chains are sorted longest first, and leaves
// secrets on the stack for its caller to wipe.
struct LaneKernel {
  int lanes = 0;  // Zero if the instruction set has no kernel for exactly these leaves.
  void (*leaves)(const LeafParams& params, const NodeTask* tasks) = nullptr;
  void (*parents)(uint32_t level, const NodeTask* tasks) = nullptr;

  // Take each value from the chain's secret to `end`, and on from `begin` to the chain's end.
  // The first is null for GMSS.
  void (*start_chains)(const LeafParams& params, const ChainTask* tasks) = nullptr;
  void (*finish_chains)(const ChainTask* tasks) = nullptr;

  // The same for one signature, in fewer steps. The first is only for LMS, and the second also for
  // SLH-DSA's hypertree.
  void (*start_packed)(const LeafChains& chains) = nullptr;
  void (*finish_packed)(const LeafChains& chains) = nullptr;

  // Null but for XMSS. Lane i of `trials` hashes trial `first + i` into digests[i].
  void (*l_tree_parents)(uint32_t level, const NodeTask* tasks) = nullptr;
  void (*trials)(const uint8_t* input, uint32_t size, uint32_t first, Node* digests) = nullptr;

  // Null unless it is faster than `leaves`. Each quarter of the tasks names the same leaves at the
  // same addresses, in another key.
  void (*leaves_abreast)(const LeafParams& params, const NodeTask* tasks) = nullptr;
  // Null but for SLH-DSA. Each task names a node of a FORS tree at kForsSubtreeLevel.
  void (*fors_subtrees)(const NodeTask* tasks) = nullptr;
  // Null but for XMSS with SHA-256 and n = 32. It fills kCountersInRun sums.
  void (*digit_sums)(const CounterBlocks& blocks, uint32_t* sums) = nullptr;
  // For K2SN-MSS, which has none of the others. It takes any number of tasks.
  void (*swiffts)(const uint8_t* key, const SwifftTask* tasks, int count) = nullptr;

  int frame_bytes = kMaxFrameBytes;  // Unless the instruction set's build has another bound.
};

// Call these only on a CPU that has the instruction set.
LaneKernel PortableKernel(const LeafParams& params);
LaneKernel Avx2Kernel(const LeafParams& params);
LaneKernel ShaNiKernel(const LeafParams& params);
LaneKernel Avx512ShaKernel(const LeafParams& params);
LaneKernel Avx512x2Kernel(const LeafParams& params);
LaneKernel Avx512Kernel(const LeafParams& params);

// For Haraka, on vectors of so many bits.
LaneKernel Aes128Kernel(const LeafParams& params);
LaneKernel Aes256Kernel(const LeafParams& params);
LaneKernel Aes512Kernel(const LeafParams& params);

// For SWIFFT, on AVX-512BW. The portable and the AVX2 kernels include theirs.
LaneKernel Avx512BwKernel(const LeafParams& params);

}  // namespace keygrove
