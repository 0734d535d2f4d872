#include "engine/key_plan.h"

#include <utility>

#include "schemes/bds.h"
#include "schemes/status_macros.h"

namespace keygrove {

KeyPlan::KeyPlan(const Order& order, SecretBytes seeds) : order_(order), seeds_(std::move(seeds)) {}

absl::StatusOr<std::shared_ptr<const KeyPlan>> KeyPlan::Create(const Order& order) {
  const TreeParams& tree = order.params.tree;
  const SchemeRules& rules = RulesFor(tree);
  KG_ASSIGN_OR_RETURN(SecretBytes seeds, order.seeds.has_value()
                                             ? SecretBytes(order.seeds->Reveal())
                                             : SecretBytes::Random(rules.SeedSize(tree)));
  std::shared_ptr<KeyPlan> plan(new KeyPlan(order, std::move(seeds)));

  const BdsNodes<NodeId> layout = InitialBdsLayout(tree.height, BdsK(order));
  std::vector<NodeId> wanted;
  for (const auto* part : {&layout.auth, &layout.treehash, &layout.retained}) {
    wanted.insert(wanted.end(), part->begin(), part->end());
  }
  KG_ASSIGN_OR_RETURN(SampleCheck check, SampleCheck::Draw(tree));
  check.AddWantedNodes(wanted);
  plan->checks_.push_back(std::move(check));
  plan->trees_.emplace_back(rules.TreeFromSeeds(tree, plan->seeds_), std::move(wanted));
  return plan;
}

absl::Status KeyPlan::Check(absl::Span<const TreeRun> runs) const {
  for (size_t i = 0; i < trees_.size(); ++i) {
    KG_RETURN_IF_ERROR(checks_[i].Run(trees_[i].spec(), runs[i].nodes()));
  }
  return absl::OkStatus();
}

PrivateKey KeyPlan::Assemble(absl::Span<const TreeRun> runs) const {
  const TreeParams& tree = order_.params.tree;
  const NodeMap& nodes = runs.front().nodes();
  return {order_.params, SecretBytes(seeds_.Reveal()), nodes.at(RootOf(tree)),
          InitialBdsState(tree.height, BdsK(order_), nodes)};
}

}  // namespace keygrove
