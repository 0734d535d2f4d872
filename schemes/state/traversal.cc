#include "schemes/state/traversal.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "schemes/signing.h"

namespace keygrove {
namespace {

// A following tree gains a leaf whenever the one before it spends one, so it is ready in time.
void GrowFollowingTree(const Hasher& hasher, PrivateKey& key, size_t level,
                       const SignatureIndex& index, bool to_the_end) {
  if (level == 0) return;
  const SignatureIndex start = StartOfFollowingTree(key.params, level, index);
  if (start >= key.range.end) return;
  const std::vector<TreeSpec> trees = TreesAt(key.params, key.seeds, LeavesAt(key.params, start));
  LevelState& state = key.levels[level];
  do {
    GrowTree(hasher, trees[level], state.bds.k, state.following);
  } while (to_the_end && !state.following.contains(RootOf(trees[level].params)));
}

bool IsNear(const PrivateKey& key, const SignatureIndex& index) {
  // A step computes up to half a path of leaves, on one core, and at most fills its lanes.
  const uint64_t leaves_per_step = key.params.levels.back().height;
  uint64_t leaves = 0;
  for (const TreeParams& tree : key.params.levels) leaves += LeavesUnder(RootOf(tree));
  return index - key.next_index <= leaves / leaves_per_step;
}

// A leaf that has signed one root must never sign another.
absl::Status CheckSameRoots(const PrivateKey& old_key, const PrivateKey& new_key) {
  for (size_t level = 0; level < old_key.levels.size(); ++level) {
    const SignatureIndex end = StartOfFollowingTree(old_key.params, level, old_key.next_index);
    if (new_key.next_index < end && new_key.RootOfLevel(level) != old_key.RootOfLevel(level)) {
      return absl::InternalError(
          absl::StrCat("the seeds do not give the key's tree on level ", level,
                       ", so a fault struck then or now; that tree is in use up to index ", end));
    }
  }
  return absl::OkStatus();
}

}  // namespace

const Traversal& BdsTraversal() { return Singleton<Traversal>(); }

absl::Status Traversal::CheckCanMake(const ParameterSet& params, std::optional<int> bds_k) const {
  if (!bds_k.has_value()) return absl::OkStatus();
  return ValidateBdsK(*bds_k, std::ranges::max(params.levels, {}, &TreeParams::height).height);
}

absl::Status Traversal::Start(const Hasher& hasher, PrivateKey& key) const {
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
  const bool has_paths = !key.exhausted() || EndsWithPaths();
  const std::vector<LeafIndex> leaves =
      LeavesAt(key.params, key.exhausted() ? key.next_index - 1 : key.next_index);
  for (size_t level = 0; level < leaves.size(); ++level) {
    const TreeParams& tree = key.params.levels[level];
    const auto is_there = [&](NodeId id) { return key.levels[level].bds.nodes.contains(id); };
    if (!is_there(RootOf(tree)) ||
        (has_paths && !std::ranges::all_of(PathIds(tree.height, leaves[level]), is_there))) {
      return absl::InvalidArgumentError("its tree state does not belong to its index");
    }
  }
  if (key.public_key.root == key.RootOfLevel(0)) return absl::OkStatus();
  return absl::InvalidArgumentError("its public key is not its top tree's");
}

absl::Status Traversal::CheckOptions(const SigningOptions& options) const {
  if (options.backend == SigningOptions().backend && !options.computes_twice) return {};
  return absl::InvalidArgumentError(
      "only SLH-DSA signs on a chosen back end, or with a full check");
}

absl::StatusOr<std::vector<Bytes>> Traversal::Sign(const SigningTools& tools, PrivateKey& key,
                                                   absl::Span<const MessageSource> messages,
                                                   const SigningOptions& options) const {
  std::vector<Bytes> signatures;
  KG_ASSIGN_OR_RETURN(signatures.emplace_back(),
                      keygrove::Sign(tools.hasher(), key, messages.front(), options.trials,
                                     tools.OnThreads(options.threads)));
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

// Steps there if it is near, and otherwise has the trees computed again.
absl::Status Traversal::MoveForward(const SigningTools& tools, PrivateKey& key,
                                    const SignatureIndex& index) const {
  if (!IsNear(key, index)) {
    KG_ASSIGN_OR_RETURN(PrivateKey later,
                        tools.GenerateAgain(key, std::min(index, key.range.end - 1)));
    KG_RETURN_IF_ERROR(CheckSameRoots(key, later));
    key.levels = std::move(later.levels);
    key.next_index = later.next_index;
  }
  while (key.next_index < index) KG_RETURN_IF_ERROR(Skip(tools.hasher(), key));
  return absl::OkStatus();
}

absl::Status Traversal::Step(const Hasher& hasher, PrivateKey& key, const Signature& parts,
                             std::optional<Node> leaf_node) const {
  const SignatureIndex index = std::exchange(key.next_index, key.next_index + 1);
  if (key.exhausted()) return absl::OkStatus();
  size_t level = parts.size() - 1;
  for (; parts[level].leaf + 1 == LeavesUnder(RootOf(parts[level].tree.params)); --level) {
    GrowFollowingTree(hasher, key, level, index, /*to_the_end=*/true);
    LevelState& state = key.levels[level];
    state.bds = {state.bds.k, std::exchange(state.following, {}), {}};
    for (const NodeId id : PathIds(parts[level].tree.params.height, 0)) {
      if (!state.bds.nodes.contains(id)) return Faulty("a new tree");
    }
    leaf_node.reset();
  }
  const TreeSignature& part = parts[level];
  if (!leaf_node.has_value()) leaf_node = hasher.Leaves(part.tree, {part.leaf}).front();
  StepTraversal(hasher, part.tree, key.levels[level].bds, part.leaf, *leaf_node);
  GrowFollowingTree(hasher, key, level, index, /*to_the_end=*/false);
  return LinkTrees(hasher, key, level);
}

}  // namespace keygrove
