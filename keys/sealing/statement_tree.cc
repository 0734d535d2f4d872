#include "keys/sealing/statement_tree.h"

#include <algorithm>
#include <utility>

namespace keygrove {
namespace {

// So that no node passes for a statement.
constexpr uint8_t kLeafMark[] = {0};
constexpr uint8_t kPairMark[] = {1};

// The smaller comes first, so a path needs no directions.
Sha256Digest HashPair(ByteView one, ByteView other) {
  if (std::ranges::lexicographical_compare(other, one)) std::swap(one, other);
  return Sha256Of(Join({kPairMark, one, other}));
}

}  // namespace

Sha256Digest StatementTree::LeafOf(std::string_view statement) {
  return Sha256Of(Join({kLeafMark, AsBytes(statement)}));
}

Sha256Digest StatementTree::RootFrom(Sha256Digest leaf, ByteView path) {
  for (; !path.empty(); path = path.subspan(leaf.size()))
    leaf = HashPair(leaf, path.first(leaf.size()));
  return leaf;
}

StatementTree::StatementTree(std::vector<Sha256Digest> leaves) {
  levels_.push_back(std::move(leaves));
  while (levels_.back().size() > 1) {
    const std::vector<Sha256Digest>& below = levels_.back();
    std::vector<Sha256Digest> level;
    for (size_t i = 0; i < below.size(); i += 2) {
      level.push_back(i + 1 < below.size() ? HashPair(below[i], below[i + 1]) : below[i]);
    }
    levels_.push_back(std::move(level));
  }
}

Bytes StatementTree::PathOf(size_t leaf) const {
  Bytes path;
  for (const std::vector<Sha256Digest>& level : levels_) {
    const size_t sibling = leaf ^ 1;
    if (sibling < level.size())
      path.insert(path.end(), level[sibling].begin(), level[sibling].end());
    leaf /= 2;
  }
  return path;
}

}  // namespace keygrove
