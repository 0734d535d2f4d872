#include "engine/plans/sample_check.h"

#include <openssl/rand.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

absl::Status CheckPath(const TreeSpec& tree, NodeFinder node_at, LeafIndex leaf, const Node& node) {
  absl::InlinedVector<Node, 10> path;
  for (NodeId id = {0, leaf}; id != RootOf(tree.params); id = ParentOf(id)) {
    path.push_back(node_at(SiblingOf(id)));
  }
  if (Climb(tree, leaf, node, path) == node_at(RootOf(tree.params))) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("the path from leaf ", leaf, " does not lead to the root"));
}

}  // namespace

absl::StatusOr<std::vector<LeafIndex>> DrawLots(size_t count) {
  std::vector<LeafIndex> lots(count);
  if (RAND_bytes_ex(nullptr, reinterpret_cast<uint8_t*>(lots.data()), count * sizeof(LeafIndex),
                    /*strength=*/0) != 1) {
    return absl::InternalError("OpenSSL's random generator failed");
  }
  return lots;
}

SampleCheck::SampleCheck(const TreeParams& tree, absl::Span<const LeafIndex> lots,
                         absl::Span<const LeafIndex> first_leaves)
    : height_(tree.height), first_leaves_(first_leaves) {
  for (const LeafIndex lot : lots.first(SampleSize(tree))) {
    leaves_.push_back(lot % LeavesUnder(RootOf(tree)));
  }
}

void SampleCheck::AddWantedNodes(std::vector<NodeId>& wanted) const {
  wanted.reserve(wanted.size() + (leaves_.size() + first_leaves_.size()) * (height_ + 1));
  for (const absl::Span<const LeafIndex> some : {leaves(), first_leaves_}) {
    for (const LeafIndex leaf : some) {
      for (NodeId id = {0, leaf}; std::cmp_less(id.level, height_); id = ParentOf(id)) {
        wanted.push_back(SiblingOf(id));
      }
    }
  }
  for (const LeafIndex leaf : first_leaves_) wanted.push_back({0, leaf});
}

absl::Status SampleCheck::Run(const TreeSpec& tree, absl::Span<const Node> values,
                              NodeFinder node_at) const {
  for (size_t i = 0; i < leaves_.size(); ++i) {
    KG_RETURN_IF_ERROR(CheckPath(tree, node_at, leaves_[i], values.at(i)));
  }
  for (const LeafIndex leaf : first_leaves_) {
    KG_RETURN_IF_ERROR(CheckPath(tree, node_at, leaf, node_at({0, leaf})));
  }
  return absl::OkStatus();
}

}  // namespace keygrove
