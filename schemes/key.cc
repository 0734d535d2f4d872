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

IndexRange SectorRange(const ParameterSet& params, uint32_t number, uint32_t count) {
  if (count == 1) return {0, SignatureCount(params)};
  const auto start = [&](uint64_t sector) {
    return SignatureIndex((sector << params.top().height) / count) << params.HeightFrom(1);
  };
  return {start(number), start(number + 1)};
}

}  // namespace keygrove
