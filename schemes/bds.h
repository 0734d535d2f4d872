// The traversal state of Buchmann, Dahmen and Schneider, "Merkle Tree Traversal Revisited".
//
// With it a signer finds each authentication path without rebuilding the tree. K is the number of
// top levels whose right nodes are all kept: a larger K means a larger key and faster signing.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "schemes/scheme.h"
#include "schemes/tree.h"

namespace keygrove {

inline constexpr int kMinBdsK = 2;
// Keeps the state, some 2^K nodes, at about a megabyte.
inline constexpr int kMaxBdsK = 14;

// The smallest K that leaves an even number of levels to treehash, as the paper has it.
int DefaultBdsK(int height);
absl::Status ValidateBdsK(int k, int height);

// The state before the first signature, as values or as the positions that they come from.
template <class T>
struct BdsNodes {
  std::vector<T> auth;      // (h, 1) on every level.
  std::vector<T> treehash;  // (h, 3) below level H - K.
  std::vector<T> retained;  // (h, 3), (h, 5), ... on levels H - K to H - 2, lowest level first.

  bool operator==(const BdsNodes&) const = default;
};

struct BdsState {
  int k = 0;
  BdsNodes<Node> nodes;

  bool operator==(const BdsState&) const = default;
};

BdsNodes<NodeId> InitialBdsLayout(int height, int k);

// `nodes` must hold all of the layout.
BdsState InitialBdsState(int height, int k, const NodeMap& nodes);

}  // namespace keygrove
