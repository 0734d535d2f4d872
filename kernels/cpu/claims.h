// Works on the leaves of many trees side by side in the lanes: the parts of many signatures, or
// samples from many keys. Each function is as its namesake in Hasher, and needs at least one item.
#pragma once

#include <vector>

#include "kernels/lanes/lane_kernel.h"
#include "schemes/hasher.h"

namespace keygrove {

std::vector<Node> ImpliedRootsInLanes(const LaneKernel& kernel, const TreeSpec& model,
                                      absl::Span<const SignedPart> claims);

// The trees must all have the same parameters.
std::vector<LeafAndRoot> ImpliedNodesInLanes(const LaneKernel& kernel,
                                             absl::Span<const SignedDigest> claims);

void SignPartsInLanes(const LaneKernel& kernel, const TreeSpec& model,
                      absl::Span<const PartToSign> parts);

std::vector<Node> LeavesOfTreesInLanes(const LaneKernel& kernel, absl::Span<const TreeLeaf> leaves);

}  // namespace keygrove
