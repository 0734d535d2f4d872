#include "schemes/core/parameter_set.h"

namespace keygrove {

int ParameterSet::HeightFrom(size_t level) const {
  int height = 0;
  for (; level < levels.size(); ++level) height += levels[level].height;
  return height;
}

std::vector<LeafIndex> LeavesAt(const ParameterSet& params, const SignatureIndex& index) {
  std::vector<LeafIndex> leaves(params.levels.size());
  for (size_t level = 0; level < leaves.size(); ++level) {
    leaves[level] =
        (index >> params.HeightFrom(level + 1)).Low64() % LeavesUnder(RootOf(params.levels[level]));
  }
  return leaves;
}

SignatureIndex StartOfFollowingTree(const ParameterSet& params, size_t level,
                                    const SignatureIndex& index) {
  const int height = params.HeightFrom(level);
  return ((index >> height) + 1) << height;
}

}  // namespace keygrove
