// The check before release: the plain scheme recomputes random leaves and their paths to the root.
#pragma once

#include <algorithm>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "schemes/scheme.h"

namespace keygrove {

// One plain leaf costs as much as a dozen on the kernels, so small trees get few.
constexpr int SampleSize(const TreeParams& tree) { return std::max(tree.height / 5, 1); }

class SampleCheck {
 public:
  // The paths of `first_leaves`, with which the key will sign first, cost next to nothing to check
  // as well.
  static absl::StatusOr<SampleCheck> Draw(const TreeParams& tree,
                                          std::vector<LeafIndex> first_leaves);

  void AddWantedNodes(std::vector<NodeId>& wanted) const;

  // DataLoss if a path does not lead to the root in `nodes`.
  absl::Status Run(const TreeSpec& tree, const NodeMap& nodes) const;

 private:
  SampleCheck() = default;

  int height_ = 0;
  std::vector<LeafIndex> leaves_;
  std::vector<LeafIndex> first_leaves_;
};

}  // namespace keygrove
