// Finds a tree's scheme, and computes nodes by its plain rules.
#pragma once

#include <cstdint>

#include "schemes/core/parameter_set.h"
#include "schemes/core/rules.h"

namespace keygrove {

// These end the program for an unknown scheme, and the last for one without chains.
const TreeRules& TreeRulesFor(const TreeParams& tree);
const OtsRules& OtsRulesFor(const LeafParams& leaf);
const ChainRules& ChainRulesFor(const LeafParams& leaf);

inline uint64_t CompressionsPerTree(const TreeParams& tree) {
  return static_cast<uint64_t>(OtsRulesFor(tree.leaf).CompressionsPerLeaf(tree.leaf))
         << tree.height;
}

// For a new key, which needs the first tree on each level, or only the top one if it is stateless.
uint64_t CompressionsPerKey(const ParameterSet& params);

// On average, and without the few that hash the message, each lower tree's key or the FORS roots.
uint64_t CompressionsToVerify(const ParameterSet& params);

// The node that `leaf` leads to, path.size() levels up, given the siblings on the way.
Node Climb(const TreeSpec& tree, LeafIndex leaf, const Node& node, absl::Span<const Node> path);

// Computes the node at `id`, one leaf after another. `all`, if given, receives it and every node
// below it.
Node PlainSubtree(const TreeSpec& tree, NodeId id, NodeMap* all = nullptr);

}  // namespace keygrove
