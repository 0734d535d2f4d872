#include "engine/key_plan.h"

#include <utility>

#include "base/status_macros.h"
#include "engine/key_layout.h"
#include "engine/sample_check.h"
#include "schemes/forward_secure.h"
#include "schemes/signing.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

class KeyPlan final : public WorkItem {
 public:
  KeyPlan(const Order& order, const KeyLayout& layout, SecretBytes seeds)
      : order_(order), layout_(layout), seeds_(std::move(seeds)) {}

  absl::Status PlanTrees() {
    for (const KeyLayout::Tree& tree : layout_.trees()) {
      KG_ASSIGN_OR_RETURN(SampleCheck check, SampleCheck::Draw(tree.params, tree.first_leaves));
      std::vector<NodeId> wanted = tree.wanted;
      check.AddWantedNodes(wanted);
      checks_.push_back(std::move(check));
      trees_.emplace_back(is_forward_secure()
                              ? WithCheckpoints(FirstTree(tree.route.size()))
                              : std::move(TreesAt(order_.params, seeds_, tree.route).back()),
                          std::move(wanted));
    }
    return absl::OkStatus();
  }

  const std::deque<TreePlan>& trees() const override { return trees_; }

  absl::StatusOr<Product> CheckAndAssemble(absl::Span<const TreeRun> runs) const override {
    for (size_t i = 0; i < trees_.size(); ++i) {
      // The check runs the generator again, so that it covers the checkpoints too.
      KG_RETURN_IF_ERROR(is_forward_secure() ? checks_[i].Run(FirstTree(i), runs[i].nodes())
                                             : checks_[i].Run(trees_[i].spec(), runs[i].nodes()));
    }
    GeneratedKey key;
    for (const KeyLayout::Sector& sector : layout_.sectors()) {
      PrivateKey& part = key.sectors.emplace_back(WithoutState(sector.range, runs.front()));
      KG_RETURN_IF_ERROR(order_.params.stateless ? AddKeptNodes(runs.front(), part)
                                                 : AddState(sector, runs, part));
    }
    for (size_t level = 0; level < order_.extra_nodes.size(); ++level) {
      const TreeRun& run = runs[layout_.sectors().front().current[level]];
      key.extra_nodes.push_back(PickNodes(run.nodes(), order_.extra_nodes[level]));
    }
    return key;
  }

 private:
  // Such a key starts at its first index, so it has one tree on each level.
  bool is_forward_secure() const { return RowOf(order_.params).is_forward_secure; }
  TreeSpec FirstTree(size_t level) const { return FirstTreeOfLayer(order_.params, seeds_, level); }

  PrivateKey WithoutState(const IndexRange& range, const TreeRun& top) const {
    const ParameterSet& params = order_.params;
    const PublicKey public_key = {params.top(), params.levels.size(),
                                  trees_.front().spec().public_seed,
                                  top.nodes().at(RootOf(params.top()))};
    return {params,        SecretBytes(seeds_.Reveal()), public_key, range, range.first, {},
            order_.profile};
  }

  static absl::Status AddKeptNodes(const TreeRun& top, PrivateKey& key) {
    for (const NodeId id : KeptIds(key.params)) key.kept_nodes.push_back(top.nodes().at(id));
    if (UpperLevels(key).has_value()) return absl::OkStatus();
    return absl::DataLossError("the nodes that it keeps do not lead to the root");
  }

  absl::Status AddState(const KeyLayout::Sector& sector, absl::Span<const TreeRun> runs,
                        PrivateKey& key) const {
    const std::vector<LeafIndex> leaves = LeavesAt(key.params, key.next_index);
    for (size_t level = 0; level < sector.current.size(); ++level) {
      const int k = BdsK(order_, level);
      const auto state_at = [&](size_t tree, LeafIndex leaf) {
        return PickNodes(runs[tree].nodes(), BdsLayout(key.params.levels[level].height, k, leaf));
      };
      LevelState& state = key.levels.emplace_back();
      state.bds = {k, state_at(sector.current[level], leaves[level]), {}};
      if (const auto following = sector.following[level]) state.following = state_at(*following, 0);
    }
    const absl::Status linked = is_forward_secure() ? StartForwardSecureKey(PlainHasher(), key)
                                                    : LinkTrees(PlainHasher(), key, 0);
    if (linked.ok()) return absl::OkStatus();
    return absl::DataLossError("the signature that links two trees is invalid");
  }

  const Order& order_;
  const KeyLayout& layout_;
  SecretBytes seeds_;
  std::deque<TreePlan> trees_;
  std::vector<SampleCheck> checks_;
};

class KeyWork final : public Work {
 public:
  explicit KeyWork(Order order) : order_(std::move(order)), layout_(order_) {}

  const Order& order() const override { return order_; }
  const WorkLayout& layout() const override { return layout_; }
  std::string_view noun() const override { return "key"; }

  absl::StatusOr<std::shared_ptr<const WorkItem>> Open(uint64_t /*index*/) const override {
    const TreeParams& top = order_.params.top();
    KG_ASSIGN_OR_RETURN(SecretBytes seeds,
                        order_.seeds.has_value()
                            ? SecretBytes(order_.seeds->Reveal())
                            : SecretBytes::Random(TreeRulesFor(top).SeedSize(top)));
    auto plan = std::make_shared<KeyPlan>(order_, layout_, std::move(seeds));
    KG_RETURN_IF_ERROR(plan->PlanTrees());
    return plan;
  }

 private:
  const Order order_;
  const KeyLayout layout_;
};

}  // namespace

std::unique_ptr<const Work> KeysOf(Order order) {
  return std::make_unique<KeyWork>(std::move(order));
}

}  // namespace keygrove
