// Which trees each key of an order needs, and which of their nodes. It holds no seeds.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/order.h"

namespace keygrove {

class KeyLayout {
 public:
  struct Tree {
    std::vector<LeafIndex> route;  // The leaf that leads to it on each level above.
    TreeParams params;
    std::vector<LeafIndex> first_leaves;  // Where sectors start in it.
    std::vector<NodeId> wanted;
    double weight = 1;  // The cost of one of its leaves, as a share of the costliest.
  };

  // Places in trees(), for each level.
  struct Sector {
    IndexRange range;
    std::vector<size_t> current;
    std::vector<std::optional<size_t>> following;
  };

  // `order` must be valid.
  explicit KeyLayout(const Order& order);

  const std::vector<Tree>& trees() const { return trees_; }
  const std::vector<Sector>& sectors() const { return sectors_; }

  // HSS levels may differ in W. The costliest kind comes first; speeds are measured on it.
  const std::vector<LeafParams>& leaf_kinds() const { return leaf_kinds_; }

  // For one key. Work is in leaves of the costliest kind.
  uint64_t leaves() const { return leaves_; }
  double work() const { return work_; }
  uint64_t nodes() const { return nodes_; }

 private:
  void AddSector(const Order& order, const IndexRange& range);
  size_t AddTree(const Order& order, size_t level, const std::vector<LeafIndex>& leaves);

  std::vector<Tree> trees_;
  std::vector<Sector> sectors_;
  std::vector<LeafParams> leaf_kinds_;
  uint64_t leaves_ = 0;
  double work_ = 0;
  uint64_t nodes_ = 0;
};

// Of all of an order's keys and passes.
double CompressionsOf(const Order& order);

// Of one pass over all of an order's keys.
inline double WorkOf(const Order& order, const KeyLayout& layout) {
  return static_cast<double>(order.count) * layout.work();
}

}  // namespace keygrove
