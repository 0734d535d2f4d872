#include "schemes/state/forward_secure.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "schemes/core/byte_reader.h"
#include "schemes/gmss/generator.h"
#include "schemes/signing.h"

namespace keygrove {
namespace {

constexpr uint64_t kLeavesPerCheckpoint = 64;
constexpr size_t kStateCountSize = 2;

// Each skipped leaf costs a hash, and no two can be computed at once. These take minutes.
constexpr uint64_t kLongestSkip = uint64_t{1} << 30;

// A following tree is then ready halfway, which leaves the layer above time to sign its root.
constexpr uint32_t kGrowthPerStep = 2;

// Nothing if the seeds are malformed.
std::vector<ByteView> ListsOfStates(const PrivateKey& key) {
  ByteReader reader(key.seeds.Reveal());
  std::vector<ByteView> lists(key.params.levels.size());
  for (ByteView& list : lists) {
    list = reader.Take(reader.TakeInteger(kStateCountSize) * kStateEntrySize);
  }
  return reader.ended_exactly() ? lists : std::vector<ByteView>();
}

// An upper leaf is spent as soon as it is in use, since it has signed the tree below.
uint64_t FirstUnused(const PrivateKey& key, size_t level, LeafIndex leaf) {
  return level + 1 < key.levels.size() ? leaf + 1 : leaf;
}

// Where a layer that is at `leaf` keeps states.
std::vector<uint64_t> PlacesToKeep(const PrivateKey& key, size_t level, LeafIndex leaf,
                                   uint64_t first) {
  const TreeParams& tree = key.params.levels[level];
  const LevelState& state = key.levels[level];
  std::vector<uint64_t> places = {first};
  // A treehash instance starts three of its nodes ahead of the signer.
  for (int j = 0; j < tree.height - state.bds.k; ++j) places.push_back(leaf + (uint64_t{3} << j));
  std::ranges::copy(TreehashCursors(state.bds, tree.height, leaf), std::back_inserter(places));
  if (level > 0) places.push_back(LeavesUnder(RootOf(tree)) + LeavesGrown(state.following, tree));
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  return places;
}

// One layer of a key, while the key moves.
class Layer {
 public:
  Layer(const Hasher& hasher, PrivateKey& key, size_t level, TreeSpec tree, LeafIndex leaf)
      : hasher_(hasher),
        key_(key),
        level_(level),
        state_(key.levels[level]),
        tree_(std::move(tree)),
        size_(LeavesUnder(RootOf(tree_.params))),
        leaf_(leaf) {}

  const Node& root() const { return key_.RootOfLevel(level_); }
  const SecretBytes& states() const { return tree_.secret_seed; }
  bool stays_in_tree(uint64_t distance) const { return leaf_ + distance < size_; }

  // The secret of an upper leaf in use is gone, but its signature still gives its node.
  Node LeafFromLink(const Layer& below) const {
    return hasher_.ImpliedLeaf(tree_, leaf_, DigestOf(below.root()), state_.link);
  }

  // `leaf_node` is the present leaf's, and may be left out if that leaf is unused.
  absl::Status Move(uint64_t distance, std::optional<Node> leaf_node) {
    const uint64_t target = leaf_ + distance;
    if (target >= size_) {
      KG_RETURN_IF_ERROR(EnterTree(target / size_));
      leaf_node.reset();
    }
    while (leaf_ < target % size_) {
      Step(leaf_node.has_value() ? *leaf_node : hasher_.Leaves(tree_, {leaf_}).front());
      leaf_node.reset();
    }
    if (distance > 1) state_.next_link.clear();
    return absl::OkStatus();
  }

  // Gives the leaf in use its signature of the tree below.
  absl::Status Link(const Layer& below) {
    state_.link = std::exchange(state_.next_link, {});
    if (!state_.link.empty()) return absl::OkStatus();
    state_.link = hasher_.SignDigest(tree_, leaf_, DigestOf(below.root()));
    const std::vector<Node> path = AuthenticationPath(state_.bds.nodes, tree_.params.height, leaf_);
    if (Climb(tree_, leaf_, LeafFromLink(below), path) == root()) return absl::OkStatus();
    return Faulty("a tree's signature");
  }

  // Does one leaf's worth of what the next step needs. False if there is nothing to do yet.
  bool PrepareStep(const Layer& below) {
    if (leaf_ + 1 < size_) {
      for (const LeafIndex leaf : LeavesForStep(state_.bds, tree_.params.height, leaf_)) {
        if (state_.prepared.contains({0, leaf})) continue;
        state_.prepared[{0, leaf}] = hasher_.Leaves(tree_, {leaf}).front();
        return true;
      }
    }
    if (GrowFollowing(leaf_ + 1)) return true;
    const auto next_root = below.state_.following.find(RootOf(below.tree_.params));
    if (!state_.next_link.empty() || next_root == below.state_.following.end()) return false;
    // Each signature's own check covers it before it leaves.
    state_.next_link = hasher_.SignDigest(tree_, leaf_ + 1, DigestOf(next_root->second));
    return true;
  }

  void ForgetSpentLeaves() { KeepStatesFrom(FirstUnused(key_, level_, leaf_)); }

 private:
  Node DigestOf(const Node& root_below) const {
    return TreeRulesFor(tree_.params).LinkDigest(tree_, leaf_, {}, tree_, root_below);
  }

  void KeepStatesFrom(uint64_t first) {
    tree_.secret_seed = StatesAt(states().Reveal(), PlacesToKeep(key_, level_, leaf_, first));
  }

  void Step(const Node& leaf_node) {
    for (const auto& [id, node] : std::exchange(state_.prepared, {})) {
      state_.bds.known_leaves[id.index] = node;
    }
    StepTraversal(hasher_, tree_, state_.bds, leaf_++, leaf_node);
    while (GrowFollowing(leaf_)) {
    }
    KeepStatesFrom(leaf_);
  }

  // Adds a leaf to the following tree if it has too few for a signer who is at `leaf`.
  bool GrowFollowing(LeafIndex leaf) {
    if (level_ == 0) return false;
    const uint32_t grown = LeavesGrown(state_.following, tree_.params);
    if (grown >= std::min(size_, kGrowthPerStep * leaf)) return false;
    const TreeSpec following = {
        tree_.params, StatesAt(states().Reveal(), {size_ + grown}, size_), {}};
    GrowTree(hasher_, following, state_.bds.k, state_.following);
    return true;
  }

  // Goes to the first leaf of the tree that is so many further on.
  absl::Status EnterTree(uint64_t trees) {
    if (trees > 1) {
      const uint64_t start = trees * size_;
      tree_.secret_seed = StatesAt(states().Reveal(), {start}, start - size_);
      state_.following.clear();
    }
    while (GrowFollowing(size_)) {
      tree_.secret_seed =
          StatesAt(states().Reveal(), {size_, size_ + LeavesGrown(state_.following, tree_.params)});
    }
    state_.bds = {state_.bds.k, std::exchange(state_.following, {}), {}};
    state_.prepared.clear();
    leaf_ = 0;
    for (const NodeId id : PathIds(tree_.params.height, 0)) {
      if (!state_.bds.nodes.contains(id)) return Faulty("a new tree");
    }
    std::vector<uint64_t> places = PlacesToKeep(key_, level_, 0, 0);
    for (uint64_t& place : places) place += size_;
    tree_.secret_seed = StatesAt(states().Reveal(), places, size_);
    return absl::OkStatus();
  }

  const Hasher& hasher_;
  const PrivateKey& key_;
  const size_t level_;
  LevelState& state_;
  TreeSpec tree_;
  const uint32_t size_;
  LeafIndex leaf_;
};

void StoreStates(std::vector<Layer>& layers, PrivateKey& key) {
  SecretBytes seeds;
  for (Layer& layer : layers) {
    layer.ForgetSpentLeaves();
    const ByteView states = layer.states().Reveal();
    seeds = JoinSecret(
        {seeds.Reveal(), BigEndian(states.size() / kStateEntrySize, kStateCountSize), states});
  }
  key.seeds = std::move(seeds);
}

// The last signature's nodes stay in the key, but no state does.
void Retire(PrivateKey& key) {
  key.seeds = SecretBytes(kStateCountSize * key.levels.size());
  for (LevelState& state : key.levels) state.next_link.clear();
  key.next_index = key.range.end;
}

TreeSpec FirstTreeOfLayer(const ParameterSet& params, const SecretBytes& random, size_t level) {
  return {params.levels[level],
          FirstState(random.Reveal().subspan(level * kGmssHashSize, kGmssHashSize)),
          {}};
}

void SwapKnownLeaves(std::vector<LevelState>& a, std::vector<LevelState>& b) {
  for (size_t level = 0; level < a.size(); ++level) {
    a[level].bds.known_leaves.swap(b[level].bds.known_leaves);
  }
}

// An upper leaf must sign the same root in every copy of the key, so a key with layers makes each
// move twice. The two share their known leaves, which go into no root.
absl::Status MoveTwice(const Hasher& hasher, PrivateKey& key, const SignatureIndex& index,
                       std::optional<Node> leaf_node) {
  if (key.levels.size() == 1) return MoveForwardSecureKey(hasher, key, index, leaf_node);
  std::vector<LevelState> known(key.levels.size());
  SwapKnownLeaves(key.levels, known);
  PrivateKey twin = {key.params,     SecretBytes(key.seeds.Reveal()),
                     key.public_key, key.range,
                     key.next_index, key.levels};
  for (PrivateKey* each : {&key, &twin}) {
    SwapKnownLeaves(each->levels, known);
    KG_RETURN_IF_ERROR(MoveForwardSecureKey(hasher, *each, index, leaf_node));
    SwapKnownLeaves(each->levels, known);
  }
  SwapKnownLeaves(key.levels, known);
  const ByteView seeds = key.seeds.Reveal();
  const bool agree = key.levels == twin.levels && seeds.size() == twin.seeds.size() &&
                     CRYPTO_memcmp(seeds.data(), twin.seeds.Reveal().data(), seeds.size()) == 0;
  return agree ? absl::OkStatus() : Faulty("the key's next state");
}

class ForwardSecureState final : public Traversal {
 public:
  absl::Status CheckHasSectors(const ParameterSet& params) const override {
    return absl::InvalidArgumentError(absl::StrCat(
        params.name, " has no sectors: the seeds of each would give away those of all later ones"));
  }

  // It could not compute a subtree again once it had spent one of its leaves.
  bool CanKeepRows() const override { return false; }

  // Such a key starts at its first index, so it has one tree on each level.
  TreeSpec NewTree(const ParameterSet& params, const SecretBytes& seeds,
                   absl::Span<const LeafIndex> route) const override {
    return FirstTreeOfLayer(params, seeds, route.size());
  }

  // With a state every few leaves, so that its subtrees can be computed side by side.
  TreeSpec ForSplitting(TreeSpec tree) const override {
    std::vector<uint64_t> places;
    for (uint64_t leaf = 0; leaf < LeavesUnder(RootOf(tree.params)); leaf += kLeavesPerCheckpoint) {
      places.push_back(leaf);
    }
    return {tree.params, StatesAt(tree.secret_seed.Reveal(), places), {}};
  }
  uint64_t BytesPerSplitLeaf() const override { return 1; }

  void StartBlank(PrivateKey& key) const override {
    Traversal::StartBlank(key);
    size_t size = 0;
    for (size_t level = 0; level < key.levels.size(); ++level) {
      const size_t states = PlacesToKeep(key, level, 0, FirstUnused(key, level, 0)).size();
      size += kStateCountSize + states * kStateEntrySize;
    }
    key.seeds = SecretBytes(size);
  }

  uint32_t FileVersion(const PrivateKey& /*key*/) const override { return 4; }

  absl::Status CheckSeeds(const PrivateKey& key) const override {
    const std::vector<ByteView> lists = ListsOfStates(key);
    const std::vector<LeafIndex> leaves = LeavesAt(key.params, key.next_index);
    bool fits = !lists.empty();
    for (size_t level = 0; fits && level < lists.size(); ++level) {
      const LeafIndex leaf = leaves[level];
      fits = PlacesOf(lists[level]) ==
             (key.exhausted() ? std::vector<uint64_t>()
                              : PlacesToKeep(key, level, leaf, FirstUnused(key, level, leaf)));
    }
    if (fits) return absl::OkStatus();
    return absl::InvalidArgumentError("its seeds do not belong to its index");
  }

  bool SeedsMoveOn() const override { return true; }

  absl::Status MoveForward(const SigningTools& tools, PrivateKey& key,
                           const SignatureIndex& index) const override {
    return MoveTwice(tools.hasher(), key, index, std::nullopt);
  }

  std::vector<TreeSpec> TreesInUse(const PrivateKey& key) const override {
    std::vector<TreeSpec> trees;
    for (const ByteView states : ListsOfStates(key)) {
      trees.push_back({key.params.levels[trees.size()], SecretBytes(states), {}});
    }
    return trees;
  }

  absl::Status Step(const Hasher& hasher, PrivateKey& key, const Signature& /*parts*/,
                    std::optional<Node> leaf_node) const override {
    return MoveTwice(hasher, key, key.next_index + 1, leaf_node);
  }

 protected:
  // Also puts states in the place of the random bytes that a new key has as seeds.
  absl::Status Link(const Hasher& hasher, PrivateKey& key) const override {
    std::vector<Layer> layers;
    for (size_t level = 0; level < key.levels.size(); ++level) {
      layers.emplace_back(hasher, key, level, FirstTreeOfLayer(key.params, key.seeds, level), 0);
      if (level > 0) KG_RETURN_IF_ERROR(layers[level - 1].Link(layers[level]));
    }
    StoreStates(layers, key);
    return absl::OkStatus();
  }

  // A key that was advanced to its end has never been at its last leaf.
  bool EndsWithPaths() const override { return false; }
};

}  // namespace

const Traversal& ForwardSecure() { return Singleton<ForwardSecureState>(); }

absl::Status MoveForwardSecureKey(const Hasher& hasher, PrivateKey& key,
                                  const SignatureIndex& index, std::optional<Node> leaf_node) {
  if (index == key.range.end) {
    Retire(key);
    return absl::OkStatus();
  }
  if (index - key.next_index > kLongestSkip) {
    return absl::InvalidArgumentError(
        absl::StrCat("a GMSS key spends a hash on each index that it skips, so it skips at most ",
                     kLongestSkip, " at a time, or all that are left"));
  }
  const std::vector<LeafIndex> leaves = LeavesAt(key.params, key.next_index);
  std::vector<Layer> layers;
  for (TreeSpec& tree : ForwardSecure().TreesInUse(key)) {
    layers.emplace_back(hasher, key, layers.size(), std::move(tree), leaves[layers.size()]);
  }
  const size_t bottom = layers.size() - 1;
  const auto distance = [&](size_t level) {
    const int below = key.params.HeightFrom(level + 1);
    return ((index >> below) - (key.next_index >> below)).Low64();
  };

  // From the top, since an upper leaf's node follows from the root that it has signed.
  size_t highest = 0;
  while (distance(highest) == 0 && highest < bottom) ++highest;
  for (size_t level = highest; level <= bottom; ++level) {
    std::optional<Node> node = level == bottom ? leaf_node : std::nullopt;
    if (level < bottom && layers[level].stays_in_tree(distance(level))) {
      node = layers[level].LeafFromLink(layers[level + 1]);
    }
    KG_RETURN_IF_ERROR(layers[level].Move(distance(level), node));
  }
  for (size_t level = highest; level < bottom; ++level) {
    KG_RETURN_IF_ERROR(layers[level].Link(layers[level + 1]));
  }

  // A signature that stays within its tree does one job for an upper layer, the lowest first.
  for (size_t level = bottom; highest == bottom && level-- > 0;) {
    if (layers[level].PrepareStep(layers[level + 1])) break;
  }
  StoreStates(layers, key);
  key.next_index = index;
  return absl::OkStatus();
}

}  // namespace keygrove
