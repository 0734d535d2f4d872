// Which trees each item of an order needs, and which of their nodes. It holds no seeds.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "schemes/core/tree.h"

namespace keygrove {

class WorkLayout {
 public:
  struct Tree {
    std::vector<LeafIndex> route;  // For a key: the leaf that leads to it on each level above.
    TreeParams params;
    std::vector<LeafIndex> first_leaves;  // Where a key's sectors start in it.
    std::vector<NodeId> wanted;
    double weight = 1;  // The cost of one of its leaves, as a share of the costliest.
    std::optional<int> subtree_height = std::nullopt;  // If an item needs only one subtree of it.
  };

  const std::vector<Tree>& trees() const { return trees_; }

  // HSS levels may differ in W, and an SLH-DSA signature has FORS trees. The costliest kind comes
  // first; speeds are measured on it.
  const std::vector<LeafParams>& leaf_kinds() const { return leaf_kinds_; }

  // For one item. Work is in leaves of the costliest kind.
  uint64_t leaves() const { return leaves_; }
  double work() const { return work_; }
  uint64_t nodes() const { return nodes_; }
  double compressions() const;

 protected:
  // Works out all the rest once `trees_` is complete.
  void Tally();

  std::vector<Tree>& mutable_trees() { return trees_; }

 private:
  std::vector<Tree> trees_;
  std::vector<LeafParams> leaf_kinds_;
  uint64_t leaves_ = 0;
  double work_ = 0;
  uint64_t nodes_ = 0;
};

}  // namespace keygrove
