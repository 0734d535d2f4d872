// MSS and GMSS on the lane kernels.
#pragma once

#include <vector>

#include "kernels/lanes/lane_kernel.h"
#include "schemes/core/rules.h"

namespace keygrove {

// The leaves that have these seeds, which are joined. The caller wipes the kernel's stack.
void GmssLeavesFromSeeds(const LaneKernel& kernel, const LeafParams& params, ByteView seeds,
                         absl::Span<Node> leaves);

// These are as in Hasher.
std::vector<Node> GmssLeaves(const LaneKernel& kernel, const TreeSpec& tree,
                             absl::Span<const LeafIndex> leaves);
std::vector<Node> GmssSignDigest(const LaneKernel& kernel, const TreeSpec& tree, LeafIndex leaf,
                                 const Node& digest);
Node GmssImpliedLeaf(const LaneKernel& kernel, const LeafParams& params, const Node& digest,
                     std::vector<Node> values);

}  // namespace keygrove
