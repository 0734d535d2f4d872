#include "engine/schedule/window.h"

#include <algorithm>

namespace keygrove {

uint64_t WindowFor(const Order& order, const WorkLayout& layout, const Route& route) {
  constexpr double kFewestKeys = 256;
  constexpr double kMostKeys = 1 << 16;
  // A card goes on working through a pause this long in sealing or storing. The CPU's threads are
  // wanted for those anyway, so they need only a few batches.
  constexpr double kCardSeconds = 0.25;
  constexpr double kBatches = 4;
  double leaves = 0;
  for (const Station* station : route.Members(route.makers)) {
    const double batches =
        kBatches * static_cast<double>(station->BatchLeaves()) * station->workers;
    const double seconds = station->device->info().is_cpu ? 0 : kCardSeconds;
    leaves += std::max(batches, seconds * station->leaves_per_second());
  }
  // Until a card is awake, its speed could be any.
  const double keys = route.cards_are_waking ? kMostKeys : leaves / layout.work();
  const bool has_cards = route.cards_are_waking || route.CardsAmong(route.makers) != 0;
  const uint64_t most_nodes = has_cards ? 1 << 20 : 1 << 19;
  return std::min({static_cast<uint64_t>(std::clamp(keys, kFewestKeys, kMostKeys)),
                   most_nodes / layout.nodes() + 1, std::max<uint64_t>(order.max_window, 1)});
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
  return layout.leaves() * StateOf(order.params).BytesPerSplitLeaf() +
         layout.nodes() * kBytesPerMappedNode * (Passes(order) + 1) +
         layout.trees().size() * kBytesPerTree + order.sectors * link_nodes * sizeof(Node);
}

}  // namespace keygrove
