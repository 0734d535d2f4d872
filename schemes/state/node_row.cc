#include "schemes/state/node_row.h"

#include <algorithm>
#include <bit>

namespace keygrove {
namespace {

uint32_t RowLevelFor(uint32_t leaves) {
  return std::max(std::bit_width(leaves) - 1 - kRowDepth, 0);
}

// Adds a node, and joins it with its left siblings up to the level `top`.
void PushAndJoin(const TreeSpec& tree, NodeRow& row, RowNode node, uint32_t top) {
  for (; node.id.level < top && !row.empty() && row.back().id == SiblingOf(node.id);
       row.pop_back()) {
    node.id = ParentOf(node.id);
    node.value = TreeRulesFor(tree.params).Parent(tree, node.id, row.back().value, node.value);
  }
  row.push_back(node);
}

}  // namespace

std::vector<NodeId> RowIds(int height, LeafIndex first, LeafIndex last) {
  const uint32_t level = RowLevelFor(last - first + 1);
  std::vector<NodeId> ids;
  for (LeafIndex leaf = 0; leaf >> height == 0; leaf += LeavesUnder(ids.back())) {
    const auto is_unused = [&](NodeId id) {
      return FirstLeafUnder(id) > last || FirstLeafUnder(id) + LeavesUnder(id) <= first;
    };
    NodeId id = {level, leaf >> level};
    while (is_unused(ParentOf(id))) id = ParentOf(id);
    ids.push_back(id);
  }
  return ids;
}

std::vector<NodeId> RowIds(const TreeParams& tree) {
  return RowIds(tree.height, 0, LeavesUnder(RootOf(tree)) - 1);
}

bool IsGapless(const NodeRow& row) {
  LeafIndex next = 0;
  for (const RowNode& node : row) {
    if (FirstLeafUnder(node.id) != next) return false;
    next += LeavesUnder(node.id);
  }
  return true;
}

uint32_t LeavesCovered(const NodeRow& row) {
  return row.empty() ? 0 : FirstLeafUnder(row.back().id) + LeavesUnder(row.back().id);
}

uint32_t LevelOfRow(const NodeRow& row) {
  return std::ranges::min_element(row, {}, &RowNode::id)->id.level;
}

Node NodeFromRow(const TreeSpec& tree, const NodeRow& row, NodeId id) {
  NodeRow joined;
  joined.reserve(kRowDepth + 1);
  for (const RowNode& node : row) {
    if (IsWithin(node.id, id)) PushAndJoin(tree, joined, node, id.level);
  }
  return joined.size() == 1 && joined.front().id == id ? joined.front().value : Node();
}

void GrowRow(const Hasher& hasher, const TreeSpec& tree, NodeRow& row, uint32_t count) {
  const uint32_t size = LeavesUnder(RootOf(tree.params));
  const LeafIndex first = LeavesCovered(row);
  ForEachLeaf(hasher, tree, first, std::min(count, size - first),
              [&](LeafIndex leaf, const Node& value) {
                PushAndJoin(tree, row, {{0, leaf}, value}, RowLevelFor(size));
              });
}

}  // namespace keygrove
