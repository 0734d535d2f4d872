#include "engine/sample_check.h"

#include <openssl/rand.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "schemes/status_macros.h"

namespace keygrove {
namespace {

absl::Status CheckPath(const TreeSpec& tree, const NodeMap& nodes, LeafIndex leaf, Node node) {
  const SchemeRules& rules = RulesFor(tree.params);
  const NodeId root = RootOf(tree.params);
  for (NodeId id = {0, leaf}; id != root; id = ParentOf(id)) {
    const Node& sibling = nodes.at(SiblingOf(id));
    node = id.index % 2 == 0 ? rules.Parent(tree, ParentOf(id), node, sibling)
                             : rules.Parent(tree, ParentOf(id), sibling, node);
  }
  if (node == nodes.at(root)) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("the path from leaf ", leaf, " does not lead to the root"));
}

}  // namespace

SampleCheck::SampleCheck(int height, std::vector<LeafIndex> leaves)
    : height_(height), leaves_(std::move(leaves)) {}

absl::StatusOr<SampleCheck> SampleCheck::Draw(const TreeParams& tree) {
  std::vector<LeafIndex> leaves(SampleSize(tree));
  if (RAND_bytes(reinterpret_cast<uint8_t*>(leaves.data()),
                 static_cast<int>(leaves.size() * sizeof(LeafIndex))) != 1) {
    return absl::InternalError("OpenSSL's random generator failed");
  }
  for (LeafIndex& leaf : leaves) leaf %= LeavesUnder(RootOf(tree));
  return SampleCheck(tree.height, std::move(leaves));
}

void SampleCheck::AddWantedNodes(std::vector<NodeId>& wanted) const {
  const auto add_path = [&](LeafIndex leaf) {
    for (NodeId id = {0, leaf}; id.level < height_; id = ParentOf(id)) {
      wanted.push_back(SiblingOf(id));
    }
  };
  for (const LeafIndex leaf : leaves_) add_path(leaf);
  wanted.push_back({0, 0});
  add_path(0);
}

absl::Status SampleCheck::Run(const TreeSpec& tree, const NodeMap& nodes) const {
  for (const LeafIndex leaf : leaves_) {
    KG_RETURN_IF_ERROR(CheckPath(tree, nodes, leaf, RulesFor(tree.params).Leaf(tree, leaf)));
  }
  // The path that the key will sign with first costs next to nothing to check as well.
  return CheckPath(tree, nodes, 0, nodes.at({0, 0}));
}

}  // namespace keygrove
