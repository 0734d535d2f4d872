#include "engine/sample_check.h"

#include <openssl/rand.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "schemes/bds.h"

namespace keygrove {
namespace {

absl::Status CheckPath(const TreeSpec& tree, const NodeMap& nodes, LeafIndex leaf,
                       const Node& node) {
  if (Climb(tree, leaf, node, AuthenticationPath(nodes, tree.params.height, leaf)) ==
      nodes.at(RootOf(tree.params))) {
    return absl::OkStatus();
  }
  return absl::DataLossError(
      absl::StrCat("the path from leaf ", leaf, " does not lead to the root"));
}

}  // namespace

absl::StatusOr<SampleCheck> SampleCheck::Draw(const TreeParams& tree,
                                              std::vector<LeafIndex> first_leaves) {
  SampleCheck check;
  check.height_ = tree.height;
  check.first_leaves_ = std::move(first_leaves);
  check.leaves_.resize(SampleSize(tree));
  if (RAND_bytes(reinterpret_cast<uint8_t*>(check.leaves_.data()),
                 static_cast<int>(check.leaves_.size() * sizeof(LeafIndex))) != 1) {
    return absl::InternalError("OpenSSL's random generator failed");
  }
  for (LeafIndex& leaf : check.leaves_) leaf %= LeavesUnder(RootOf(tree));
  return check;
}

void SampleCheck::AddWantedNodes(std::vector<NodeId>& wanted) const {
  for (const auto* leaves : {&leaves_, &first_leaves_}) {
    for (const LeafIndex leaf : *leaves) {
      std::ranges::copy(PathIds(height_, leaf), std::back_inserter(wanted));
    }
  }
  for (const LeafIndex leaf : first_leaves_) wanted.push_back({0, leaf});
}

absl::Status SampleCheck::Run(const TreeSpec& tree, const NodeMap& nodes) const {
  for (const LeafIndex leaf : leaves_) {
    KG_RETURN_IF_ERROR(
        CheckPath(tree, nodes, leaf, OtsRulesFor(tree.params.leaf).Leaf(tree, leaf)));
  }
  for (const LeafIndex leaf : first_leaves_) {
    KG_RETURN_IF_ERROR(CheckPath(tree, nodes, leaf, nodes.at({0, leaf})));
  }
  return absl::OkStatus();
}

}  // namespace keygrove
