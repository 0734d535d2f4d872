// The traversal of Buchmann, Dahmen and Schneider, "Merkle Tree Traversal Revisited".
//
// With it a signer finds each authentication path without rebuilding the tree. K is the number of
// top levels whose right nodes are all kept: a larger K means a larger key and faster signing.
//
// The state is a set of named nodes, and nothing else: a treehash instance's progress shows in
// which nodes under its target are there. The paper's KEEP array is not needed, because a signer
// that checks its own signature has the leaf from which each left node follows.
#pragma once

#include <map>
#include <vector>

#include "absl/status/status.h"
#include "schemes/core/tree.h"
#include "schemes/hasher.h"
#include "schemes/scheme.h"
#include "schemes/state/node_row.h"

namespace keygrove {

inline constexpr int kMinBdsK = 2;
// Keeps the state, some 2^K nodes, at about a megabyte.
inline constexpr int kMaxBdsK = 14;

// The smallest K that leaves an even number of levels to treehash, as the paper has it.
int DefaultBdsK(int height);
absl::Status ValidateBdsK(int k, int height);

struct BdsState {
  int k = 0;
  NodeMap nodes;

  // The instances of several levels need the same leaf, one after another. A signer that stays in
  // memory remembers the nearest ones. They are never stored, and change no result.
  std::map<LeafIndex, Node> known_leaves;

  // Unless it is empty, it gives each path's nodes from its level up, and treehash stays below it.
  // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
  NodeRow row = {};

  // How many leaves it has computed since it was loaded. A signer that has lasted for a while is
  // likely to go on, and so learns whole vectors of them.
  uint32_t leaves_learnt = 0;

  bool operator==(const BdsState& other) const {
    return k == other.k && nodes == other.nodes && row == other.row;
  }
};

// The nodes of a state that is ready at `leaf` with every treehash instance finished: the root, the
// authentication path, each level's next right node, and all later ones on the top K levels.
std::vector<NodeId> BdsLayout(int height, int k, LeafIndex leaf);

// `nodes.at(id)` must give each of them.
NodeMap PickNodes(const auto& nodes, absl::Span<const NodeId> ids) {
  NodeMap picked;
  for (const NodeId id : ids) picked.emplace_hint(picked.end(), id, nodes.at(id));
  return picked;
}

std::vector<NodeId> PathIds(int height, LeafIndex leaf);
std::vector<Node> AuthenticationPath(const NodeMap& nodes, int height, LeafIndex leaf);

// Moves from `leaf`, whose node is `leaf_node` and which is not the last, to the next. Needs at
// most (H - K) / 2 leaves, rounded up.
void StepTraversal(const Hasher& hasher, const TreeSpec& tree, BdsState& state, LeafIndex leaf,
                   const Node& leaf_node);

// The leaves that StepTraversal computes when it moves on from `leaf`.
std::vector<LeafIndex> LeavesForStep(const BdsState& state, int height, LeafIndex leaf);

// The leaf with which each unfinished treehash instance goes on, in a state that is ready at
// `leaf`.
std::vector<LeafIndex> TreehashCursors(const BdsState& state, int height, LeafIndex leaf);

// How many leaves GrowTree has added.
uint32_t LeavesGrown(const NodeMap& nodes, const TreeParams& tree);

// Adds up to `count` leaves to a tree under construction. `nodes` starts empty and ends as
// BdsLayout at leaf 0.
void GrowTree(const Hasher& hasher, const TreeSpec& tree, int k, NodeMap& nodes,
              uint32_t count = 1);

}  // namespace keygrove
