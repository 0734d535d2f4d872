#include "engine/plans/key_plan.h"

#include <map>
#include <mutex>
#include <utility>

#include "base/status_macros.h"
#include "engine/plans/key_layout.h"
#include "engine/plans/sample_check.h"

namespace keygrove {
namespace {

// The plain scheme samples the first key of an order, and one in so many after it.
constexpr uint64_t kKeysForEachPlainSample = 64;

// Stands for the finished trees of a key whose values do not matter.
struct BlankTrees {
  const BlankTrees& operator[](size_t /*tree*/) const { return *this; }
  static Node at(NodeId /*id*/) { return {}; }
};

// A key with its seeds and nodes, as KeyState::Start takes it. `trees[i].at(id)` gives a node of
// one of the layout's trees.
GeneratedKey Assemble(const Order& order, const KeyLayout& layout, const SecretBytes& seeds,
                      const TreeSpec& top, const auto& trees) {
  const Node root = trees[0].at(RootOf(order.params.top()));
  const ParameterSet& params = order.params;
  GeneratedKey key;
  for (const auto& [range, current, following, rows] : layout.sectors()) {
    const std::vector<LeafIndex> leaves = LeavesAt(params, range.first);
    std::vector<LevelState> levels(current.size());
    for (size_t level = 0; level < levels.size(); ++level) {
      const auto& tree = trees[current[level]];
      levels[level].bds = {BdsK(order, level),
                           PickNodes(tree, NodesHeld(order, level, leaves[level])),
                           {},
                           PickRow(tree, rows[level])};
      if (!following[level].has_value()) continue;
      levels[level].following = PickNodes(trees[*following[level]], NodesHeld(order, level, 0));
      levels[level].following_row = PickRow(trees[*following[level]], rows[level]);
    }
    key.sectors.push_back({params, SecretBytes(seeds.Reveal()),
                           PublicKey{params.top(), params.levels.size(), top.public_seed, root},
                           range, range.first, std::move(levels), order.profile});
  }
  for (size_t level = 0; level < order.extra_nodes.size(); ++level) {
    key.extra_nodes.push_back(
        PickNodes(trees[layout.sectors().front().current[level]], order.extra_nodes[level]));
  }
  return key;
}

class KeyPlan final : public WorkItem {
 public:
  // `lots` has one for each sampled leaf.
  KeyPlan(const Order& order, const KeyLayout& layout, uint64_t index, SecretBytes seeds,
          absl::Span<const LeafIndex> lots)
      : order_(order),
        layout_(layout),
        index_(index),
        seeds_(std::move(seeds)),
        sample_size_(lots.size()),
        early_(index == 0 ? sample_size_ : 0) {
    trees_.reserve(layout_.trees().size());
    for (const KeyLayout::Tree& tree : layout_.trees()) {
      const SampleCheck& check = checks_.emplace_back(tree.params, lots, tree.first_leaves);
      lots.remove_prefix(check.leaves().size());
      std::vector<NodeId> wanted = tree.wanted;
      check.AddWantedNodes(wanted);
      trees_.emplace_back(StateOf(order_.params).ForSplitting(NewTree(tree)), std::move(wanted));
    }
  }

  absl::Span<const TreePlan> trees() const override { return trees_; }

  // Later keys are checked while the card is on those that follow them.
  size_t early_checks() const override { return early_.size(); }
  void RunEarlyCheck(size_t number) const override {
    EarlySample& sample = early_[number];
    std::call_once(sample.once, [&] { sample.value = PlainSample(number); });
  }

  // Another back end's sample says nothing against a fault in the templates that the two share. The
  // plain ones among an order's keys do.
  bool MaySampleInLanes() const {
    return index_ % kKeysForEachPlainSample != 0 && HasFlatSeeds(order_.params.top().leaf);
  }

  // Calls `visit` for each sampled leaf, tree by tree.
  void ListSample(absl::FunctionRef<void(const TreeLeaf&)> visit) const {
    for (size_t i = 0; i < trees_.size(); ++i) {
      for (const LeafIndex leaf : checks_[i].leaves()) visit({&trees_[i].spec(), leaf});
    }
  }

  std::vector<Node> PlainSample() const {
    std::vector<Node> values(sample_size_);
    for (size_t i = 0; i < values.size(); ++i) {
      if (!early_.empty()) RunEarlyCheck(i);
      values[i] = early_.empty() ? PlainSample(i) : early_[i].value;
    }
    return values;
  }

  // `sample` has the values of ListSample's leaves.
  absl::StatusOr<Product> CheckAndAssemble(const FinishedItem& item,
                                           absl::Span<const Node> sample) const {
    const absl::Span<const TreeRun> runs = item.runs;
    for (size_t i = 0; i < trees_.size(); ++i) {
      KG_RETURN_IF_ERROR(checks_[i].Run(trees_[i].spec(), sample,
                                        [&](NodeId id) -> auto& { return runs[i].at(id); }));
      sample.remove_prefix(checks_[i].leaves().size());
    }
    GeneratedKey key = Assemble(order_, layout_, seeds_, trees_.front().spec(), runs);
    for (PrivateKey& sector : key.sectors) {
      KG_RETURN_IF_ERROR(StateOf(order_.params).Start(*item.checker, sector));
    }
    return key;
  }

 private:
  struct EarlySample {
    std::once_flag once;
    Node value;
  };

  Node PlainSample(size_t number) const {
    size_t tree = 0;
    while (number >= checks_[tree].leaves().size()) number -= checks_[tree++].leaves().size();
    const NodeId leaf = {0, checks_[tree].leaves()[number]};
    // From the seeds again, so that the sample also covers what ForSplitting has added.
    return PlainSubtree(NewTree(layout_.trees()[tree]), leaf);
  }

  TreeSpec NewTree(const KeyLayout::Tree& tree) const {
    return StateOf(order_.params).NewTree(order_.params, seeds_, tree.route);
  }

  const Order& order_;
  const KeyLayout& layout_;
  const uint64_t index_;
  SecretBytes seeds_;
  const size_t sample_size_;
  std::vector<TreePlan> trees_;
  absl::InlinedVector<SampleCheck, 1> checks_;
  mutable std::vector<EarlySample> early_;
};

class KeyWork final : public Work {
 public:
  explicit KeyWork(Order order) : order_(std::move(order)), layout_(order_) {
    for (const KeyLayout::Tree& tree : layout_.trees()) sample_size_ += SampleSize(tree.params);
  }

  const Order& order() const override { return order_; }
  const WorkLayout& layout() const override { return layout_; }
  std::string_view noun() const override { return "key"; }

  // One draw serves them all, since each takes locks that all threads share.
  absl::StatusOr<Items> Open(uint64_t first, size_t count) const override {
    const TreeParams& top = order_.params.top();
    const size_t seed_size = TreeRulesFor(top).SeedSize(top);
    KG_ASSIGN_OR_RETURN(const SecretBytes seeds, order_.seeds.has_value()
                                                     ? SecretBytes(order_.seeds->Reveal())
                                                     : SecretBytes::Random(count * seed_size));
    KG_ASSIGN_OR_RETURN(const std::vector<LeafIndex> lots, DrawLots(count * sample_size_));
    Items items(count);
    for (size_t i = 0; i < count; ++i) {
      items[i] = std::make_shared<KeyPlan>(
          order_, layout_, first + i, SecretBytes(seeds.Reveal().subspan(i * seed_size, seed_size)),
          absl::MakeSpan(lots).subspan(i * sample_size_, sample_size_));
    }
    return items;
  }

  std::vector<absl::StatusOr<Product>> CheckAndAssemble(
      absl::Span<const FinishedItem> items) const override {
    using Kind = std::pair<const Hasher*, LeafParams>;
    std::map<Kind, std::vector<TreeLeaf>> leaves;
    for (const FinishedItem& item : items) {
      if (!PlanOf(item).MaySampleInLanes()) continue;
      PlanOf(item).ListSample([&](const TreeLeaf& leaf) {
        leaves[{item.checker, leaf.tree->params.leaf}].push_back(leaf);
      });
    }
    // Reversed, so that the second walk through the same leaves takes them from the back.
    std::map<Kind, std::vector<Node>> values;
    for (const auto& [kind, some] : leaves) {
      std::ranges::reverse(values[kind] = kind.first->LeavesOfTrees(some));
    }
    std::vector<absl::StatusOr<Product>> keys;
    keys.reserve(items.size());
    std::vector<Node> sample;
    for (const FinishedItem& item : items) {
      if (PlanOf(item).MaySampleInLanes()) {
        sample.clear();
        PlanOf(item).ListSample([&](const TreeLeaf& leaf) {
          std::vector<Node>& left = values.at({item.checker, leaf.tree->params.leaf});
          sample.push_back(left.back());
          left.pop_back();
        });
      } else {
        sample = PlanOf(item).PlainSample();
      }
      keys.push_back(PlanOf(item).CheckAndAssemble(item, sample));
    }
    return keys;
  }

 private:
  static const KeyPlan& PlanOf(const FinishedItem& item) {
    return static_cast<const KeyPlan&>(*item.item);
  }

  const Order order_;
  const KeyLayout layout_;
  size_t sample_size_ = 0;  // Of one key.
};

}  // namespace

GeneratedKey BlankKey(const Order& order) {
  const ParameterSet& params = order.params;
  const SecretBytes seeds(TreeRulesFor(params.top()).SeedSize(params.top()));
  GeneratedKey key = Assemble(order, KeyLayout(order, /*most_sectors=*/1), seeds,
                              StateOf(params).NewTree(params, seeds, {}), BlankTrees());
  key.sectors.front().levels.front().bds.row = PickRow(BlankTrees(), LongestTopRow(order));
  StateOf(params).StartBlank(key.sectors.front());
  return key;
}

std::unique_ptr<const Work> KeysOf(Order order) {
  return std::make_unique<KeyWork>(std::move(order));
}

}  // namespace keygrove
