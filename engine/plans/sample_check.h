// The check before release: random leaves are computed again, and the plain scheme follows their
// paths to the root.
#pragma once

#include <algorithm>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "schemes/scheme.h"

namespace keygrove {

// One plain leaf costs as much as a dozen on the kernels, so small trees get few.
constexpr int SampleSize(const TreeParams& tree) { return std::max(tree.height / 5, 1); }

// Random numbers, which are no secret.
absl::StatusOr<std::vector<LeafIndex>> DrawLots(size_t count);

using NodeFinder = absl::FunctionRef<const Node&(NodeId)>;

class SampleCheck {
 public:
  // The first of `lots` choose the leaves. The paths of `first_leaves`, with which the key will
  // sign first, cost next to nothing to check as well. They must outlive the check.
  SampleCheck(const TreeParams& tree, absl::Span<const LeafIndex> lots,
              absl::Span<const LeafIndex> first_leaves);

  void AddWantedNodes(std::vector<NodeId>& wanted) const;

  absl::Span<const LeafIndex> leaves() const { return leaves_; }

  // Takes the values of those leaves, from another computation than the tree's. DataLoss if a path
  // does not lead to the tree's root.
  absl::Status Run(const TreeSpec& tree, absl::Span<const Node> values, NodeFinder node_at) const;

 private:
  int height_;
  absl::InlinedVector<LeafIndex, 6> leaves_;
  absl::Span<const LeafIndex> first_leaves_;
};

}  // namespace keygrove
