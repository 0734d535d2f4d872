// Follows the parts of many signatures to their roots, side by side in the lanes.
#pragma once

#include <vector>

#include "kernels/lanes/lane_kernel.h"
#include "schemes/hasher.h"

namespace keygrove {

// As Hasher::ImpliedRoots. There must be at least one claim.
std::vector<Node> ImpliedRootsInLanes(const LaneKernel& kernel,
                                      absl::Span<const SignedPart> claims);

}  // namespace keygrove
