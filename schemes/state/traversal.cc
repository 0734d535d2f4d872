#include "schemes/state/traversal.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"
#include "schemes/signing.h"
#include "schemes/state/rebuild.h"

namespace keygrove {
namespace {

// Of the tree on `level` that follows the one of `index`. Nothing if the key never gets there.
std::optional<TreeSpec> FollowingTree(const PrivateKey& key, size_t level,
                                      const SignatureIndex& index) {
  const SignatureIndex start = StartOfFollowingTree(key.params, level, index);
  if (level == 0 || start >= key.range.end) return std::nullopt;
  return std::move(TreesAt(key.params, key.seeds, LeavesAt(key.params, start))[level]);
}

// A following tree gains a leaf whenever the one before it spends one, or more if a long move has
// left it behind, so it is ready in time. Its row grows apart from it, all the way from the key's
// seeds, so that no one fault can strike both alike.
void GrowFollowingTree(const Hasher& hasher, PrivateKey& key, size_t level,
                       const SignatureIndex& index) {
  const std::optional<TreeSpec> tree = FollowingTree(key, level, index);
  if (!tree.has_value()) return;
  LevelState& state = key.levels[level];
  const uint32_t size = LeavesUnder(RootOf(tree->params));
  const uint32_t steps_left = size - LeavesAt(key.params, index)[level];
  const auto share = [&](uint32_t grown) { return (size - grown + steps_left - 1) / steps_left; };
  GrowTree(hasher, *tree, state.bds.k, state.following,
           share(LeavesGrown(state.following, tree->params)));
  // A key without rows cannot store an unfinished one, so it computes all of it in the last step.
  if (!key.has_rows() && steps_left > 1) return;
  GrowRow(hasher, FollowingTree(key, level, index).value(), state.following_row,
          share(LeavesCovered(state.following_row)));
}

bool FollowingTreeFitsItsRow(const TreeSpec& tree, const LevelState& state) {
  const NodeId root = RootOf(tree.params);
  const auto is_there = [&](NodeId id) { return state.following.contains(id); };
  return is_there(root) && std::ranges::all_of(PathIds(tree.params.height, 0), is_there) &&
         state.following.at(root) == NodeFromRow(tree, state.following_row, root);
}

// The leaf above is about to sign this tree's root, and every copy of the key must give it the same
// one. So two computations must agree. `index` is the last of the tree before it.
absl::Status EnterFollowingTree(const Hasher& hasher, PrivateKey& key, size_t level,
                                const SignatureIndex& index) {
  constexpr int kAttempts = 2;
  LevelState& state = key.levels[level];
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    GrowFollowingTree(hasher, key, level, index);
    const bool agree = FollowingTreeFitsItsRow(FollowingTree(key, level, index).value(), state);
    NodeMap nodes = std::exchange(state.following, {});
    NodeRow row = std::exchange(state.following_row, {});
    if (!agree) continue;
    state.bds = {state.bds.k, std::move(nodes), {}, key.has_rows() ? std::move(row) : NodeRow()};
    return absl::OkStatus();
  }
  return Faulty("a new tree");
}

bool IsNear(const PrivateKey& key, const SignatureIndex& index) {
  // These cost less than it does to start the engine.
  constexpr uint64_t kFewSteps = 16;
  // A step computes up to half a path of leaves, on one core, and at most fills its lanes.
  const uint64_t leaves_per_step = key.params.levels.back().height;
  return index - key.next_index <=
         std::max(kFewSteps, LeavesToRebuild(key, index) / leaves_per_step);
}

bool RowsLeadToRoots(const PrivateKey& key) {
  const std::vector<TreeSpec> trees = BdsTraversal().TreesInUse(key);
  for (size_t level = 0; level < trees.size(); ++level) {
    const TreeSpec& tree = trees[level];
    const Node root = NodeFromRow(tree, key.levels[level].bds.row, RootOf(tree.params));
    if (root != key.RootOfLevel(level)) return false;
  }
  return true;
}

// Whether a row leads to its root is left to the signer, which can mend it.
bool HasFittingRows(const LevelState& state, const TreeParams& tree, bool key_has_rows) {
  if (!key_has_rows) return state.bds.row.empty() && state.following_row.empty();
  return IsGapless(state.bds.row) && LeavesCovered(state.bds.row) == LeavesUnder(RootOf(tree)) &&
         IsGapless(state.following_row);
}

}  // namespace

const Traversal& BdsTraversal() { return Singleton<Traversal>(); }

absl::Status Traversal::CheckCanMake(const ParameterSet& params, std::optional<int> bds_k) const {
  if (!bds_k.has_value()) return absl::OkStatus();
  return ValidateBdsK(*bds_k, std::ranges::max(params.levels, {}, &TreeParams::height).height);
}

absl::Status Traversal::Start(const Hasher& hasher, PrivateKey& key) const {
  if (key.has_rows() && !RowsLeadToRoots(key)) {
    return absl::DataLossError("the nodes that it keeps do not lead to the root");
  }
  if (Link(hasher, key).ok()) return absl::OkStatus();
  return absl::DataLossError("the signature that links two trees is invalid");
}

absl::Status Traversal::Link(const Hasher& hasher, PrivateKey& key) const {
  return LinkTrees(hasher, key, 0);
}

void Traversal::StartBlank(PrivateKey& key) const {
  for (size_t level = 0; level + 1 < key.levels.size(); ++level) {
    key.levels[level].link.resize(key.params.levels[level].leaf.chains);
  }
}

absl::Status Traversal::CheckNodes(const PrivateKey& key) const {
  if (key.levels.size() != key.params.levels.size() || !key.kept_nodes.empty()) {
    return absl::InvalidArgumentError("wrong number of levels");
  }
  const bool has_paths = !key.exhausted() || (EndsWithPaths() && !key.has_rows());
  const std::vector<LeafIndex> leaves =
      LeavesAt(key.params, key.exhausted() ? key.next_index - 1 : key.next_index);
  for (size_t level = 0; level < leaves.size(); ++level) {
    const TreeParams& tree = key.params.levels[level];
    const auto is_there = [&](NodeId id) { return key.levels[level].bds.nodes.contains(id); };
    if (!is_there(RootOf(tree)) ||
        (has_paths && !std::ranges::all_of(PathIds(tree.height, leaves[level]), is_there))) {
      return absl::InvalidArgumentError("its tree state does not belong to its index");
    }
    if (!HasFittingRows(key.levels[level], tree, key.has_rows() && CanKeepRows())) {
      return absl::InvalidArgumentError("a row of nodes does not fit its tree");
    }
  }
  if (key.public_key.root == key.RootOfLevel(0)) return absl::OkStatus();
  return absl::InvalidArgumentError("its public key is not its top tree's");
}

absl::Status Traversal::CheckOptions(const SigningOptions& options) const {
  if (options.backend == SigningOptions().backend) return absl::OkStatus();
  return absl::InvalidArgumentError("only SLH-DSA signs on a chosen back end");
}

absl::StatusOr<std::vector<Bytes>> Traversal::Sign(const SigningTools& tools, PrivateKey& key,
                                                   absl::Span<const MessageSource> messages,
                                                   const SigningOptions& options) const {
  const auto mend = [&] { return Rebuild(tools, key, key.next_index); };
  std::vector<Bytes> signatures;
  KG_ASSIGN_OR_RETURN(signatures.emplace_back(),
                      keygrove::Sign(tools.hasher(), key, messages.front(), options.trials,
                                     tools.OnThreads(options.threads), mend));
  return signatures;
}

// Each path ends in one of the root's two children.
bool Traversal::LooksLikeOwn(const PrivateKey& key, const Signature& signature) const {
  const Signature next = DraftSignature(key);
  const TreeSpec& tree = next.front().tree;
  const Node& own = next.front().path.back();
  const Node& other = signature.front().path.back();
  const auto give_root = [&](const Node& left, const Node& right) {
    return TreeRulesFor(tree.params).Parent(tree, RootOf(tree.params), left, right) ==
           key.public_key.root;
  };
  return own == other || give_root(own, other) || give_root(other, own);
}

// Steps there if it is near, and otherwise computes again what it needs of the trees.
absl::Status Traversal::MoveForward(const SigningTools& tools, PrivateKey& key,
                                    const SignatureIndex& index) const {
  if (index <= key.next_index) return absl::OkStatus();
  // Rebuild takes a key to its end without the paths of its last signature.
  const SignatureIndex target = key.has_rows() ? index : std::min(index, key.range.end - 1);
  if (target == key.range.end || !IsNear(key, target)) {
    KG_RETURN_IF_ERROR(Rebuild(tools, key, target));
  }
  if (key.next_index >= index) return absl::OkStatus();
  while (key.next_index < index) KG_RETURN_IF_ERROR(Skip(tools.hasher(), key));
  // No signature has checked these steps.
  return key.has_rows() ? Rebuild(tools, key, index) : absl::OkStatus();
}

absl::Status Traversal::Step(const Hasher& hasher, PrivateKey& key, const Signature& parts,
                             std::optional<Node> leaf_node) const {
  const SignatureIndex index = std::exchange(key.next_index, key.next_index + 1);
  if (key.exhausted()) return absl::OkStatus();
  size_t level = parts.size() - 1;
  for (; parts[level].leaf + 1 == LeavesUnder(RootOf(parts[level].tree.params)); --level) {
    KG_RETURN_IF_ERROR(EnterFollowingTree(hasher, key, level, index));
    leaf_node.reset();
  }
  const TreeSignature& part = parts[level];
  if (!leaf_node.has_value()) leaf_node = hasher.Leaves(part.tree, {part.leaf}).front();
  StepTraversal(hasher, part.tree, key.levels[level].bds, part.leaf, *leaf_node);
  GrowFollowingTree(hasher, key, level, index);
  const absl::Status linked = LinkTrees(hasher, key, level);
  // With rows, the next signature finds the link missing and has the key mended.
  return key.has_rows() ? absl::OkStatus() : linked;
}

}  // namespace keygrove
