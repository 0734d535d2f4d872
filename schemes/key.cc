#include "schemes/key.h"

namespace keygrove {

std::vector<TreeSpec> TreesAt(const ParameterSet& params, const SecretBytes& seeds,
                              absl::Span<const LeafIndex> leaves) {
  const TreeRules& rules = TreeRulesFor(params.top());
  std::vector<TreeSpec> trees;
  trees.push_back(rules.TreeFromSeeds(params.top(), seeds));
  trees.back().layer = params.levels.size() - 1;
  for (size_t level = 1; level < params.levels.size() && level <= leaves.size(); ++level) {
    trees.push_back(rules.ChildTree(trees.back(), leaves[level - 1], params.levels[level]));
  }
  return trees;
}

std::vector<NodeId> KeptIds(const ParameterSet& params) {
  const uint32_t level = params.stateless->kept_level;
  std::vector<NodeId> ids(LeavesUnder(RootOf(params.top())) >> level);
  for (uint32_t index = 0; index < ids.size(); ++index) ids[index] = {level, index};
  return ids;
}

std::optional<NodeMap> UpperLevels(const PrivateKey& key) {
  const std::vector<NodeId> ids = KeptIds(key.params);
  if (key.kept_nodes.size() != ids.size()) return std::nullopt;
  const TreeParams& top = key.params.top();
  const TreeSpec tree = {
      top, {}, key.public_key.public_seed, static_cast<uint32_t>(key.params.levels.size() - 1)};
  NodeMap nodes;
  for (NodeId id : ids) {
    nodes[id] = key.kept_nodes[id.index];
    for (; id.index % 2 == 1; id = ParentOf(id)) {
      nodes[ParentOf(id)] =
          TreeRulesFor(top).Parent(tree, ParentOf(id), nodes[SiblingOf(id)], nodes[id]);
    }
  }
  if (nodes[RootOf(top)] != key.public_key.root) return std::nullopt;
  return nodes;
}

IndexRange SectorRange(const ParameterSet& params, uint32_t number, uint32_t count) {
  if (params.stateless) return {0, SignatureCount(params)};
  const auto start = [&](uint64_t sector) {
    return SignatureIndex((sector << params.top().height) / count) << params.HeightFrom(1);
  };
  return {start(number), start(number + 1)};
}

}  // namespace keygrove
