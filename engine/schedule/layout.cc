#include "engine/schedule/layout.h"

#include <algorithm>

#include "schemes/scheme.h"

namespace keygrove {
namespace {

double CostOf(const LeafParams& leaf) { return OtsRulesFor(leaf).CompressionsPerLeaf(leaf); }

template <class T>
void SortAndDropRepeats(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

}  // namespace

double WorkLayout::compressions() const { return work_ * CostOf(leaf_kinds_.front()); }

void WorkLayout::Tally() {
  for (const Tree& tree : trees_) leaf_kinds_.push_back(tree.params.leaf);
  SortAndDropRepeats(leaf_kinds_);
  std::ranges::sort(leaf_kinds_, std::greater(), CostOf);
  for (Tree& tree : trees_) {
    nodes_ += tree.wanted.size();
    SortAndDropRepeats(tree.wanted);
    tree.weight = CostOf(tree.params.leaf) / CostOf(leaf_kinds_.front());
    const uint32_t leaves = uint32_t{1} << tree.subtree_height.value_or(tree.params.height);
    leaves_ += leaves;
    work_ += tree.weight * leaves;
  }
}

}  // namespace keygrove
