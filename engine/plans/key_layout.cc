#include "engine/plans/key_layout.h"

#include <algorithm>

namespace keygrove {
namespace {

IndexRange RangeOfSector(const Order& order, uint32_t number) {
  return order.range.value_or(SectorRange(order.params, number, order.sectors));
}

std::vector<NodeId> RowOfSector(const Order& order, const IndexRange& range, size_t level) {
  const ParameterSet& params = order.params;
  if (!KeepsRows(order)) return {};
  if (level > 0) return RowIds(params.levels[level]);
  return RowIds(params.top().height, LeavesAt(params, range.first).front(),
                LeavesAt(params, range.end - 1).front());
}

}  // namespace

KeyLayout::KeyLayout(const Order& order, uint32_t most_sectors) {
  std::vector<Tree>& trees = mutable_trees();
  for (uint32_t number = 0; number < std::min(order.sectors, most_sectors); ++number) {
    AddSector(order, RangeOfSector(order, number));
  }
  for (size_t level = 0; level < order.extra_nodes.size(); ++level) {
    std::ranges::copy(order.extra_nodes[level],
                      std::back_inserter(trees[sectors_.front().current[level]].wanted));
  }
  Tally();
}

std::vector<NodeId> LongestTopRow(const Order& order) {
  std::vector<NodeId> longest;
  for (uint32_t number = 0; number < order.sectors; ++number) {
    std::vector<NodeId> row = RowOfSector(order, RangeOfSector(order, number), 0);
    if (row.size() > longest.size()) longest = std::move(row);
  }
  return longest;
}

double CompressionsOf(const Order& order) {
  return static_cast<double>(order.count) * Passes(order) * KeyLayout(order).compressions();
}

void KeyLayout::AddSector(const Order& order, const IndexRange& range) {
  const std::vector<LeafIndex> leaves = LeavesAt(order.params, range.first);
  Sector sector = {range, {}, {}, {}};
  const size_t levels = order.top_tree_only ? 1 : StateOf(order.params).LevelsHeld(order.params);
  for (size_t level = 0; level < levels; ++level) {
    const std::vector<NodeId>& row = sector.rows.emplace_back(RowOfSector(order, range, level));
    sector.current.push_back(AddTree(order, level, leaves, row));
    // A signer that starts inside a tree has too few signatures left to grow the one after it.
    const SignatureIndex start = StartOfFollowingTree(order.params, level, range.first);
    sector.following.emplace_back();
    if (leaves[level] > 0 && start < range.end) {
      sector.following.back() = AddTree(order, level, LeavesAt(order.params, start), row);
    }
  }
  sectors_.push_back(std::move(sector));
}

size_t KeyLayout::AddTree(const Order& order, size_t level, const std::vector<LeafIndex>& leaves,
                          absl::Span<const NodeId> row) {
  const TreeParams& params = order.params.levels[level];
  std::vector<Tree>& trees = mutable_trees();
  if (level > 0 || trees.empty()) {
    trees.push_back({{leaves.begin(), leaves.begin() + level}, params, {}, {}});
  }
  Tree& tree = level == 0 ? trees.front() : trees.back();
  tree.first_leaves.push_back(leaves[level]);
  std::ranges::copy(NodesHeld(order, level, leaves[level]), std::back_inserter(tree.wanted));
  std::ranges::copy(row, std::back_inserter(tree.wanted));
  return &tree - trees.data();
}

}  // namespace keygrove
