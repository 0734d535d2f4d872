#include "engine/window.h"
#include "schemes/table.h"

#include <algorithm>

namespace keygrove {

uint64_t WindowFor(const Order& order, const WorkLayout& layout, const Route& route) {
  constexpr uint64_t kFewestKeys = 256;
  constexpr uint64_t kMostKeys = 16384;
  constexpr uint64_t kMostNodes = 1 << 19;
  uint64_t leaves = 0;
  for (const Station* station : route.Members(route.makers)) {
    leaves += 4 * station->BatchLeaves() * station->workers;
  }
  return std::min({std::clamp(leaves / layout.leaves(), kFewestKeys, kMostKeys),
                   kMostNodes / layout.nodes() + 1, std::max<uint64_t>(order.max_window, 1)});
}

uint64_t MemoryPerKey(const Order& order, const WorkLayout& layout) {
  // A node with its name, a map's links and the allocator's header.
  constexpr uint64_t kBytesPerMappedNode = sizeof(Node) + 64;
  // A tree's seeds, its list of jobs and the paths of its check.
  constexpr uint64_t kBytesPerTree = 2048;
  uint64_t link_nodes = 0;
  for (size_t level = 0; level + 1 < order.params.levels.size(); ++level) {
    link_nodes += order.params.levels[level].leaf.chains;
  }
  // A forward-secure key's trees hold checkpoints, which take under a byte for each leaf.
  const uint64_t checkpoints = RowOf(order.params).is_forward_secure ? layout.leaves() : 0;
  return checkpoints + layout.nodes() * kBytesPerMappedNode * (Passes(order) + 1) +
         layout.trees().size() * kBytesPerTree + order.sectors * link_nodes * sizeof(Node);
}

}  // namespace keygrove
