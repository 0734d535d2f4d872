// The row of nodes that a key keeps of each of its trees, so that a fault costs only a slice of it.
//
// A wrong leaf is no weakness: the root then commits to a value for which nobody has a one-time
// key. But a signer who computes that leaf again gets the right value, which does not lead to the
// root. The row remembers what the root commits to, so only the subtree with that leaf is lost.
#pragma once

#include <cstdint>
#include <vector>

#include "schemes/core/tree.h"
#include "schemes/hasher.h"
#include "schemes/scheme.h"

namespace keygrove {

// A whole tree's row lies so many levels below its root, or is its leaves.
inline constexpr int kRowDepth = 6;
// RowIds gives fewer.
inline constexpr int kMaxRowNodes = 4 << kRowDepth;

struct RowNode {
  NodeId id;
  Node value;

  bool operator==(const RowNode&) const = default;
};

// The roots of subtrees that lie side by side, from a tree's first leaf on.
using NodeRow = std::vector<RowNode>;

// The row of a key that signs with the leaves from `first` to `last`. No subtree among those leaves
// has over 1/64 of them, unless it is one leaf. The rest of the tree is covered by as few nodes as
// can be.
std::vector<NodeId> RowIds(int height, LeafIndex first, LeafIndex last);
std::vector<NodeId> RowIds(const TreeParams& tree);

// `nodes.at(id)` must give each of them.
NodeRow PickRow(const auto& nodes, absl::Span<const NodeId> ids) {
  NodeRow row;
  row.reserve(ids.size());
  for (const NodeId id : ids) row.push_back({id, nodes.at(id)});
  return row;
}

// Whether each subtree starts where the one before it ends.
bool IsGapless(const NodeRow& row);
uint32_t LeavesCovered(const NodeRow& row);

// That of its lowest nodes. The row must have one.
uint32_t LevelOfRow(const NodeRow& row);

// A node in or above the row, computed without a secret. Zeros for any other.
Node NodeFromRow(const TreeSpec& tree, const NodeRow& row, NodeId id);

// Adds up to `count` leaves to a row under construction, which starts empty and ends as RowIds.
void GrowRow(const Hasher& hasher, const TreeSpec& tree, NodeRow& row, uint32_t count);

}  // namespace keygrove
