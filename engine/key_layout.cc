#include "engine/key_layout.h"

#include <algorithm>

namespace keygrove {
namespace {

double CostOf(const LeafParams& leaf) { return OtsRulesFor(leaf).CompressionsPerLeaf(leaf); }

template <class T>
void SortAndDropRepeats(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

}  // namespace

KeyLayout::KeyLayout(const Order& order) {
  for (uint32_t number = 0; number < order.sectors; ++number) {
    AddSector(order, order.range.value_or(SectorRange(order.params, number, order.sectors)));
  }
  for (size_t level = 0; level < order.extra_nodes.size(); ++level) {
    std::ranges::copy(order.extra_nodes[level],
                      std::back_inserter(trees_[sectors_.front().current[level]].wanted));
  }
  for (const Tree& tree : trees_) leaf_kinds_.push_back(tree.params.leaf);
  SortAndDropRepeats(leaf_kinds_);
  std::ranges::sort(leaf_kinds_, std::greater(), CostOf);
  for (Tree& tree : trees_) {
    nodes_ += tree.wanted.size();
    SortAndDropRepeats(tree.wanted);
    tree.weight = CostOf(tree.params.leaf) / CostOf(leaf_kinds_.front());
    leaves_ += LeavesUnder(RootOf(tree.params));
    work_ += tree.weight * LeavesUnder(RootOf(tree.params));
  }
}

double CompressionsOf(const Order& order) {
  const KeyLayout layout(order);
  return WorkOf(order, layout) * Passes(order) * CostOf(layout.leaf_kinds().front());
}

void KeyLayout::AddSector(const Order& order, const IndexRange& range) {
  const std::vector<LeafIndex> leaves = LeavesAt(order.params, range.first);
  Sector sector = {range, {}, {}};
  for (size_t level = 0; level < (order.top_tree_only ? 1 : leaves.size()); ++level) {
    sector.current.push_back(AddTree(order, level, leaves));
    // A signer that starts inside a tree has too few signatures left to grow the one after it.
    const SignatureIndex start = StartOfFollowingTree(order.params, level, range.first);
    sector.following.emplace_back();
    if (leaves[level] > 0 && start < range.end) {
      sector.following.back() = AddTree(order, level, LeavesAt(order.params, start));
    }
  }
  sectors_.push_back(std::move(sector));
}

size_t KeyLayout::AddTree(const Order& order, size_t level, const std::vector<LeafIndex>& leaves) {
  const TreeParams& params = order.params.levels[level];
  if (level > 0 || trees_.empty()) {
    trees_.push_back({{leaves.begin(), leaves.begin() + level}, params, {}, {}});
  }
  Tree& tree = level == 0 ? trees_.front() : trees_.back();
  tree.first_leaves.push_back(leaves[level]);
  std::ranges::copy(BdsLayout(params.height, BdsK(order, level), leaves[level]),
                    std::back_inserter(tree.wanted));
  return &tree - trees_.data();
}

}  // namespace keygrove
