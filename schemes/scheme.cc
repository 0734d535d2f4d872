#include "schemes/scheme.h"

#include <cmath>

#include "absl/log/check.h"
#include "schemes/table.h"

namespace keygrove {

const TreeRules& TreeRulesFor(const TreeParams& tree) { return *RowOf(tree.leaf.scheme).tree; }

const OtsRules& OtsRulesFor(const LeafParams& leaf) { return *RowOf(leaf.scheme).ots; }

const ChainRules& ChainRulesFor(const LeafParams& leaf) {
  const auto* rules = dynamic_cast<const ChainRules*>(&OtsRulesFor(leaf));
  CHECK(rules != nullptr) << RowOf(leaf.scheme).title << " has no chains";
  return *rules;
}

uint64_t CompressionsPerKey(const ParameterSet& params) {
  if (params.stateless) return CompressionsPerTree(params.top());
  uint64_t compressions = 0;
  for (const TreeParams& tree : params.levels) compressions += CompressionsPerTree(tree);
  return compressions;
}

uint64_t CompressionsToVerify(const ParameterSet& params) {
  const auto cost = [](const TreeParams& tree) {
    return OtsRulesFor(tree.leaf).CompressionsToVerify(tree);
  };
  double total = params.stateless ? params.stateless->fors_trees * cost(params.stateless->fors) : 0;
  for (const TreeParams& tree : params.levels) total += cost(tree);
  return std::llround(total);
}

Node Climb(const TreeSpec& tree, LeafIndex leaf, const Node& node, absl::Span<const Node> path) {
  return TreeRulesFor(tree.params).Climb(tree, leaf, node, path);
}

Node PlainSubtree(const TreeSpec& tree, NodeId id, NodeMap* all) {
  Node node;
  if (id.level == 0) {
    node = OtsRulesFor(tree.params.leaf).Leaf(tree, id.index);
  } else {
    const Node left = PlainSubtree(tree, {id.level - 1, 2 * id.index}, all);
    const Node right = PlainSubtree(tree, {id.level - 1, 2 * id.index + 1}, all);
    node = TreeRulesFor(tree.params).Parent(tree, id, left, right);
  }
  if (all != nullptr) (*all)[id] = node;
  return node;
}

}  // namespace keygrove
