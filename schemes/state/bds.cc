#include "schemes/state/bds.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"

namespace keygrove {
namespace {

// Some 2 MB for each level of a key, and enough to compute each leaf of an H15 tree once.
constexpr size_t kMaxKnownLeaves = 1 << 14;

// The right node that the path needs on `level` after the one that it has or has passed.
NodeId NextRightNode(uint32_t level, LeafIndex leaf) { return {level, (leaf >> level | 1) + 2}; }

// Builds the node `target`, leaf by leaf from the left.
struct Treehash {
  NodeId target;
  uint32_t leaves_done = 0;

  static Treehash Resume(const NodeMap& nodes, NodeId target) {
    if (nodes.contains(target)) return {target, LeavesUnder(target)};
    NodeId id = target;
    while (id.level > 0) {
      id = {id.level - 1, 2 * id.index};
      if (nodes.contains(id)) ++id.index;
    }
    return {target, id.index - FirstLeafUnder(target)};
  }

  bool done() const { return leaves_done == LeavesUnder(target); }
  uint32_t lowest_tail() const {
    return std::min<uint32_t>(std::countr_zero(leaves_done), target.level);
  }
  LeafIndex TakeLeaf() { return FirstLeafUnder(target) + leaves_done++; }
};

// Joins a new leaf with its finished left siblings. Right children stay if `keep(id)`.
template <class Keep>
void Absorb(const TreeSpec& tree, NodeMap& nodes, NodeId target, LeafIndex leaf, Node node,
            Keep keep) {
  NodeId id = {0, leaf};
  for (; id != target && id.index % 2 == 1; id = ParentOf(id)) {
    if (keep(id)) nodes[id] = node;
    node = TreeRulesFor(tree.params).Parent(tree, ParentOf(id), nodes.at(SiblingOf(id)), node);
    nodes.erase(SiblingOf(id));
  }
  nodes[id] = node;
}

// Treehash goes on to the right, and the instances below it need the rest of a leaf's block later.
std::vector<LeafIndex> BlocksOf(absl::Span<const LeafIndex> leaves, uint32_t block_size) {
  std::vector<LeafIndex> all;
  for (const LeafIndex leaf : leaves) {
    if (std::ranges::count(all, leaf) > 0) continue;
    for (uint32_t at = 0; at < block_size; ++at) all.push_back(leaf - leaf % block_size + at);
  }
  return all;
}

void LearnLeaves(const Hasher& hasher, const TreeSpec& tree, std::vector<LeafIndex> leaves,
                 BdsState& state) {
  std::map<LeafIndex, Node>& known = state.known_leaves;
  while (known.size() + leaves.size() > kMaxKnownLeaves) known.erase(std::prev(known.end()));
  std::erase_if(leaves, [&](LeafIndex leaf) { return known.contains(leaf); });
  if (leaves.empty()) return;
  // With little room, the leaves of a block could be forgotten before their turn.
  const uint32_t at_once =
      std::min(hasher.LeavesAtOnce(tree.params.leaf), LeavesUnder(RootOf(tree.params)));
  if (state.leaves_learnt >= at_once && known.size() < kMaxKnownLeaves / 2) {
    leaves = BlocksOf(leaves, at_once);
  }
  state.leaves_learnt += leaves.size();
  const std::vector<Node> values = hasher.Leaves(tree, leaves);
  for (size_t i = 0; i < leaves.size(); ++i) known[leaves[i]] = values[i];
}

// How many levels, from the leaves up, the row does not give.
int LevelsBelowRow(const BdsState& state, int height) {
  return state.row.empty() ? height : static_cast<int>(LevelOfRow(state.row));
}

int TreehashLevels(const BdsState& state, int height) {
  return std::min(height - state.k, LevelsBelowRow(state, height));
}

// The instances that a state needs at `leaf`.
std::vector<Treehash> InstancesAt(const BdsState& state, int height, LeafIndex leaf) {
  std::vector<Treehash> instances;
  const int levels = TreehashLevels(state, height);
  for (int level = 0; level < levels; ++level) {
    const NodeId target = NextRightNode(level, leaf);
    if (IsWithin(target, {static_cast<uint32_t>(height), 0})) {
      instances.push_back(Treehash::Resume(state.nodes, target));
    }
  }
  return instances;
}

int UpdatesInStep(const BdsState& state, int height) {
  return (TreehashLevels(state, height) + 1) / 2;
}

struct Updates {
  std::vector<LeafIndex> leaves;
  std::vector<NodeId> targets;
};

// Spends `count` leaves, each on the instance with the lowest tail node, as the paper's step 5.
Updates ChooseUpdates(std::vector<Treehash> instances, int count) {
  Updates updates;
  for (; count > 0; --count) {
    std::erase_if(instances, std::mem_fn(&Treehash::done));
    if (instances.empty()) break;
    Treehash& lowest = *std::ranges::min_element(instances, {}, &Treehash::lowest_tail);
    updates.leaves.push_back(lowest.TakeLeaf());
    updates.targets.push_back(lowest.target);
  }
  return updates;
}

void Update(const Hasher& hasher, const TreeSpec& tree, BdsState& state,
            std::vector<Treehash> instances, int count) {
  const auto [leaves, targets] = ChooseUpdates(std::move(instances), count);
  LearnLeaves(hasher, tree, leaves, state);
  for (size_t i = 0; i < leaves.size(); ++i) {
    Absorb(tree, state.nodes, targets[i], leaves[i], state.known_leaves.at(leaves[i]),
           [](NodeId) { return false; });
  }
}

}  // namespace

int DefaultBdsK(int height) { return kMinBdsK + height % 2; }

absl::Status ValidateBdsK(int k, int height) {
  const int largest = std::min(height, kMaxBdsK);
  if (k >= kMinBdsK && k <= largest) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the BDS parameter K is ", k,
                                                 ", but a tree of height ", height, " takes ",
                                                 kMinBdsK, " to ", largest));
}

std::vector<NodeId> PathIds(int height, LeafIndex leaf) {
  std::vector<NodeId> ids;
  ids.reserve(height + 1);  // Most callers add the root.
  for (NodeId id = {0, leaf}; std::cmp_less(id.level, height); id = ParentOf(id)) {
    ids.push_back(SiblingOf(id));
  }
  return ids;
}

std::vector<NodeId> BdsLayout(int height, int k, LeafIndex leaf) {
  std::vector<NodeId> layout = PathIds(height, leaf);
  layout.push_back({static_cast<uint32_t>(height), 0});
  for (int level = 0; level < height; ++level) {
    for (NodeId id = NextRightNode(level, leaf); id.index >> (height - level) == 0; id.index += 2) {
      layout.push_back(id);
      if (level < height - k) break;
    }
  }
  return layout;
}

std::vector<Node> AuthenticationPath(const NodeMap& nodes, int height, LeafIndex leaf) {
  std::vector<Node> path(height);
  std::ranges::transform(PathIds(height, leaf), path.begin(),
                         [&](NodeId id) { return nodes.at(id); });
  return path;
}

void StepTraversal(const Hasher& hasher, const TreeSpec& tree, BdsState& state, LeafIndex leaf,
                   const Node& leaf_node) {
  NodeMap& nodes = state.nodes;
  const int height = tree.params.height;
  const int turn = std::countr_one(leaf);  // The paper's tau: the path changes up to this level.
  const int below_row = LevelsBelowRow(state, height);
  const NodeId left_id = {static_cast<uint32_t>(turn), leaf >> turn};
  const Node left = turn < below_row
                        ? Climb(tree, leaf, leaf_node, AuthenticationPath(nodes, turn, leaf))
                        : NodeFromRow(tree, state.row, left_id);
  for (const NodeId id : PathIds(turn + 1, leaf)) nodes.erase(id);
  nodes[left_id] = left;
  state.known_leaves.erase(state.known_leaves.begin(), state.known_leaves.upper_bound(leaf));

  for (const NodeId id : PathIds(turn, leaf + 1)) {
    if (std::cmp_greater_equal(id.level, below_row)) nodes[id] = NodeFromRow(tree, state.row, id);
    // The schedule has the others finished in time. A state from elsewhere might not.
    while (!nodes.contains(id)) Update(hasher, tree, state, {Treehash::Resume(nodes, id)}, height);
  }

  Update(hasher, tree, state, InstancesAt(state, height, leaf + 1), UpdatesInStep(state, height));
}

std::vector<LeafIndex> LeavesForStep(const BdsState& state, int height, LeafIndex leaf) {
  return ChooseUpdates(InstancesAt(state, height, leaf + 1), UpdatesInStep(state, height)).leaves;
}

std::vector<LeafIndex> TreehashCursors(const BdsState& state, int height, LeafIndex leaf) {
  std::vector<LeafIndex> cursors;
  for (Treehash& instance : InstancesAt(state, height, leaf)) {
    if (!instance.done()) cursors.push_back(instance.TakeLeaf());
  }
  return cursors;
}

uint32_t LeavesGrown(const NodeMap& nodes, const TreeParams& tree) {
  return Treehash::Resume(nodes, RootOf(tree)).leaves_done;
}

void GrowTree(const Hasher& hasher, const TreeSpec& tree, int k, NodeMap& nodes, uint32_t count) {
  const NodeId root = RootOf(tree.params);
  const auto is_kept = [&](NodeId id) { return id.index <= 3 || id.level + k >= root.level; };
  const LeafIndex first = LeavesGrown(nodes, tree.params);
  ForEachLeaf(
      hasher, tree, first, std::min(count, LeavesUnder(root) - first),
      [&](LeafIndex leaf, const Node& value) { Absorb(tree, nodes, root, leaf, value, is_kept); });
}

}  // namespace keygrove
