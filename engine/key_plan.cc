#include "engine/key_plan.h"

#include <utility>

#include "base/status_macros.h"
#include "schemes/signing.h"

namespace keygrove {

KeyPlan::KeyPlan(const Order& order, const KeyLayout& layout, SecretBytes seeds)
    : order_(order), layout_(layout), seeds_(std::move(seeds)) {}

absl::StatusOr<std::shared_ptr<const KeyPlan>> KeyPlan::Create(const Order& order,
                                                               const KeyLayout& layout) {
  const TreeParams& top = order.params.top();
  KG_ASSIGN_OR_RETURN(SecretBytes seeds,
                      order.seeds.has_value()
                          ? SecretBytes(order.seeds->Reveal())
                          : SecretBytes::Random(TreeRulesFor(top).SeedSize(top)));
  std::shared_ptr<KeyPlan> plan(new KeyPlan(order, layout, std::move(seeds)));
  for (const KeyLayout::Tree& tree : layout.trees()) {
    KG_ASSIGN_OR_RETURN(SampleCheck check, SampleCheck::Draw(tree.params, tree.first_leaves));
    std::vector<NodeId> wanted = tree.wanted;
    check.AddWantedNodes(wanted);
    plan->checks_.push_back(std::move(check));
    plan->trees_.emplace_back(std::move(TreesAt(order.params, plan->seeds_, tree.route).back()),
                              std::move(wanted));
  }
  return plan;
}

absl::Status KeyPlan::Check(absl::Span<const TreeRun> runs) const {
  for (size_t i = 0; i < trees_.size(); ++i) {
    KG_RETURN_IF_ERROR(checks_[i].Run(trees_[i].spec(), runs[i].nodes()));
  }
  return absl::OkStatus();
}

absl::StatusOr<GeneratedKey> KeyPlan::Assemble(absl::Span<const TreeRun> runs) const {
  GeneratedKey key;
  for (const KeyLayout::Sector& sector : layout_.sectors()) {
    key.sectors.push_back(AssembleSector(sector, runs));
    if (!LinkTrees(PlainHasher(), key.sectors.back(), 0).ok()) {
      return absl::DataLossError("the signature that links two trees is invalid");
    }
  }
  for (size_t level = 0; level < order_.extra_nodes.size(); ++level) {
    const TreeRun& run = runs[layout_.sectors().front().current[level]];
    key.extra_nodes.push_back(PickNodes(run.nodes(), order_.extra_nodes[level]));
  }
  return key;
}

PrivateKey KeyPlan::AssembleSector(const KeyLayout::Sector& sector,
                                   absl::Span<const TreeRun> runs) const {
  const ParameterSet& params = order_.params;
  const PublicKey public_key = {params.top(), params.levels.size(),
                                trees_.front().spec().public_seed,
                                runs.front().nodes().at(RootOf(params.top()))};
  PrivateKey key = {params,        SecretBytes(seeds_.Reveal()), public_key,
                    sector.range,  sector.range.first,           {},
                    order_.profile};
  const std::vector<LeafIndex> leaves = LeavesAt(params, key.next_index);
  for (size_t level = 0; level < sector.current.size(); ++level) {
    const int k = BdsK(order_, level);
    const auto state_at = [&](size_t tree, LeafIndex leaf) {
      return PickNodes(runs[tree].nodes(), BdsLayout(params.levels[level].height, k, leaf));
    };
    LevelState& state = key.levels.emplace_back();
    state.bds = {k, state_at(sector.current[level], leaves[level]), {}};
    if (const auto following = sector.following[level]) state.following = state_at(*following, 0);
  }
  return key;
}

}  // namespace keygrove
