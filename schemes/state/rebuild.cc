#include "schemes/state/rebuild.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "schemes/signing.h"

namespace keygrove {
namespace {

// Whether two signatures use the same tree on `level`. One level lower, that means the same leaf.
bool ShareTree(const ParameterSet& params, size_t level, const SignatureIndex& a,
               const SignatureIndex& b) {
  return (a >> params.HeightFrom(level)) == (b >> params.HeightFrom(level));
}

// Makes one level of a key ready for an index.
class LevelRebuild {
 public:
  // The subtree around the index's leaf that can never sign, if there is one.
  using Loss = std::optional<NodeId>;

  LevelRebuild(const Hasher& hasher, const SubtreeComputer& compute, PrivateKey& key, size_t level,
               const SignatureIndex& index)
      : hasher_(hasher),
        compute_(compute),
        key_(key),
        level_(level),
        index_(index),
        leaf_(LeavesAt(key.params, index)[level]),
        tree_(DeriveTree()),
        root_(RootOf(tree_.params)),
        bds_(key.levels[level].bds) {}

  // The level is now ready for the index `present`.
  absl::StatusOr<Loss> From(const SignatureIndex& present) {
    if (!ShareTree(key_.params, level_, present, index_)) {
      KG_RETURN_IF_ERROR(MakeTree());
    } else {
      if (level_ == 0 && has_row()) bds_.nodes[root_] = key_.public_key.root;
      KG_ASSIGN_OR_RETURN(const bool has_root, MendRowOrRoot());
      if (!has_root) return level_ == 0 ? absl::StatusOr<Loss>(NotFromSeeds()) : Loss(root_);
      if (ShareTree(key_.params, level_ + 1, present, index_) && PathHolds()) return Loss();
      KG_ASSIGN_OR_RETURN(const Loss loss, SeekLeaf());
      if (loss.has_value()) return loss;
    }
    if (!PathHolds()) return Faulty("a tree that was computed again");
    return Loss();
  }

 private:
  bool has_row() const { return !bds_.row.empty(); }

  TreeSpec DeriveTree() const {
    return std::move(TreesAt(key_.params, key_.seeds, LeavesAt(key_.params, index_))[level_]);
  }

  // From the key's seeds again, since two computations from one wrong copy of them would agree.
  bool PathHolds() const {
    const TreeSpec tree = DeriveTree();
    return Climb(tree, leaf_, hasher_.Leaves(tree, {leaf_}).front(),
                 AuthenticationPath(bds_.nodes, tree.params.height, leaf_)) == bds_.nodes.at(root_);
  }

  absl::Status NotFromSeeds() const {
    return absl::InternalError(
        absl::StrCat("the seeds do not give the key's tree on level ", level_,
                     ", so a fault struck then or now; that tree is in use up to index ",
                     std::min(StartOfFollowingTree(key_.params, level_, index_), key_.range.end)));
  }

  // Another copy of the key may have signed this tree's root already, or may do so later.
  absl::Status MakeTree() {
    const std::vector<NodeId> layout = BdsLayout(tree_.params.height, bds_.k, leaf_);
    const std::vector<NodeId> row = has_row() ? RowIds(tree_.params) : std::vector<NodeId>();
    std::vector<NodeId> wanted = layout;
    wanted.insert(wanted.end(), row.begin(), row.end());
    KG_ASSIGN_OR_RETURN(const NodeMap nodes, compute_({tree_, root_, wanted, /*twice=*/true}));
    bds_ = {bds_.k, PickNodes(nodes, layout), {}, PickRow(nodes, row)};
    key_.levels[level_].following.clear();
    key_.levels[level_].following_row.clear();
    return absl::OkStatus();
  }

  absl::StatusOr<Node> ComputeNode(NodeId id) const {
    KG_ASSIGN_OR_RETURN(const NodeMap nodes, compute_({tree_, id}));
    return nodes.at(id);
  }

  // The two agreed when the tree was made, so if they differ now, one has changed since. False if
  // the seeds cannot tell which.
  absl::StatusOr<bool> MendRowOrRoot() {
    Node& root = bds_.nodes.at(root_);
    const auto take_if_right = [&](const NodeRow& row) {
      const bool is_right = NodeFromRow(tree_, row, root_) == root;
      if (is_right) bds_.row = row;
      return is_right;
    };
    if (!has_row() || NodeFromRow(tree_, bds_.row, root_) == root) return true;
    NodeRow fresh = bds_.row;
    size_t agreeing = 0;
    for (size_t i = 0; i < fresh.size(); ++i) {
      KG_ASSIGN_OR_RETURN(fresh[i].value, ComputeNode(fresh[i].id));
      agreeing += fresh[i] == bds_.row[i] ? 1 : 0;
      // One by one, since the root may commit to a wrong node elsewhere in the row.
      NodeRow with_one = bds_.row;
      with_one[i] = fresh[i];
      if (take_if_right(with_one)) return true;
    }
    if (take_if_right(fresh)) return true;
    if (agreeing == 0) return NotFromSeeds();
    if (agreeing < fresh.size() || level_ == 0) return false;
    // No path leads to the changed root, so no signature has left with it.
    root = NodeFromRow(tree_, fresh, root_);
    return true;
  }

  // The nodes below the row that the traversal needs next lie in the leaf's subtree and in the one
  // after it. Only a large K retains later ones, and the state has those.
  absl::StatusOr<Loss> SeekLeaf() {
    const uint32_t level = has_row() ? LevelOfRow(bds_.row) : root_.level;
    const NodeId own = {level, leaf_ >> level};
    const NodeId next = {level, own.index + 1};
    NodeMap nodes;
    std::vector<NodeId> in_own;
    std::vector<NodeId> in_next;
    for (const NodeId id : BdsLayout(tree_.params.height, bds_.k, leaf_)) {
      if (id.level >= level) {
        nodes[id] = id == root_ ? bds_.nodes.at(id) : NodeFromRow(tree_, bds_.row, id);
      } else if (IsWithin(id, own) || IsWithin(id, next)) {
        (IsWithin(id, own) ? in_own : in_next).push_back(id);
      } else if (const auto retained = bds_.nodes.find(id); retained != bds_.nodes.end()) {
        nodes.insert(*retained);
      }
    }
    const Node promised = has_row() ? NodeFromRow(tree_, bds_.row, own) : nodes.at(root_);
    KG_ASSIGN_OR_RETURN(NodeMap computed, compute_({tree_, own, in_own}));
    if (computed.at(own) != promised) {
      const Node first = computed.at(own);
      KG_ASSIGN_OR_RETURN(computed, compute_({DeriveTree(), own, in_own}));
      if (computed.at(own) == first) return GiveUp(own);
      if (computed.at(own) != promised) return Faulty("a tree that was computed again");
    }
    nodes.merge(PickNodes(computed, in_own));
    if (!in_next.empty()) {
      KG_ASSIGN_OR_RETURN(computed, compute_({tree_, next, in_next}));
      nodes.merge(PickNodes(computed, in_next));
    }
    bds_.nodes = std::move(nodes);
    bds_.known_leaves.clear();
    return Loss();
  }

  // Wrong seeds or a broken CPU would make every subtree look lost, and so use the key up. One that
  // comes out right rules both out.
  absl::StatusOr<Loss> GiveUp(NodeId lost) const {
    for (const auto& [id, value] : bds_.row | std::views::reverse) {
      if (id == lost || id.level != lost.level) continue;
      KG_ASSIGN_OR_RETURN(const Node computed, ComputeNode(id));
      if (computed == value) return Loss(lost);
    }
    return NotFromSeeds();
  }

  const Hasher& hasher_;
  const SubtreeComputer& compute_;
  PrivateKey& key_;
  const size_t level_;
  const SignatureIndex index_;
  const LeafIndex leaf_;
  const TreeSpec tree_;
  const NodeId root_;
  BdsState& bds_;
};

}  // namespace

uint64_t LeavesToRebuild(const PrivateKey& key, const SignatureIndex& index) {
  uint64_t leaves = 0;
  for (size_t level = 0; level < key.levels.size(); ++level) {
    const uint64_t tree = LeavesUnder(RootOf(key.params.levels[level]));
    const NodeRow& row = key.levels[level].bds.row;
    if (!ShareTree(key.params, level, key.next_index, index)) {
      leaves += 2 * tree;
    } else if (!ShareTree(key.params, level + 1, key.next_index, index)) {
      leaves += row.empty() ? tree : uint64_t{2} << LevelOfRow(row);
    }
  }
  return leaves;
}

absl::Status Rebuild(const SigningTools& tools, PrivateKey& key, SignatureIndex index) {
  const SubtreeComputer compute = tools.ForSubtrees();
  std::vector<SignatureIndex> ready_for(key.levels.size(), key.next_index);
  for (size_t level = 0; level < key.levels.size() && index < key.range.end;) {
    KG_ASSIGN_OR_RETURN(
        const LevelRebuild::Loss loss,
        LevelRebuild(tools.hasher(), compute, key, level, index).From(ready_for[level]));
    if (loss.has_value()) {
      const int height = key.params.HeightFrom(level + 1) + static_cast<int>(loss->level);
      index = ((index >> height) + 1) << height;
      level = 0;
    } else {
      ready_for[level++] = index;
    }
  }
  key.next_index = std::min(index, key.range.end);
  return key.exhausted() ? absl::OkStatus() : LinkTrees(tools.hasher(), key, 0);
}

}  // namespace keygrove
