// Which trees each key of an order needs, and which of their nodes. It holds no seeds.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/order.h"
#include "engine/schedule/layout.h"

namespace keygrove {

class KeyLayout : public WorkLayout {
 public:
  // Places in trees(), for each level.
  struct Sector {
    IndexRange range;
    std::vector<size_t> current;
    std::vector<std::optional<size_t>> following;
    // Not places, but the nodes of each level's row. A lower level's are the same in every tree.
    std::vector<std::vector<NodeId>> rows;
  };

  // `order` must be valid.
  explicit KeyLayout(const Order& order, uint32_t most_sectors = kMaxSectors);

  const std::vector<Sector>& sectors() const { return sectors_; }

 private:
  void AddSector(const Order& order, const IndexRange& range);
  size_t AddTree(const Order& order, size_t level, const std::vector<LeafIndex>& leaves,
                 absl::Span<const NodeId> row);

  std::vector<Sector> sectors_;
};

// Of the rows that the order's sectors keep of the top tree.
std::vector<NodeId> LongestTopRow(const Order& order);

// Of all of an order's keys and passes.
double CompressionsOf(const Order& order);

// Of one pass over all of an order's items.
inline double WorkOf(const Order& order, const WorkLayout& layout) {
  return static_cast<double>(order.count) * layout.work();
}

}  // namespace keygrove
