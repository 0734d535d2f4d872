#include "engine/plans/subtree_plan.h"

#include <utility>

#include "base/status_macros.h"
#include "engine/work.h"

namespace keygrove {
namespace {

class SubtreeLayout final : public WorkLayout {
 public:
  explicit SubtreeLayout(const SubtreeRequest& request) {
    Tree& tree = mutable_trees().emplace_back(
        Tree{{}, request.tree.params, {}, {request.wanted.begin(), request.wanted.end()}});
    tree.wanted.push_back(request.root);
    tree.subtree_height = request.root.level;
    Tally();
  }
};

TreeSpec CopyOf(const TreeSpec& tree) {
  return {tree.params, SecretBytes(tree.secret_seed.Reveal()), tree.public_seed, tree.layer,
          tree.tree};
}

class SubtreePlan final : public WorkItem {
 public:
  SubtreePlan(const SubtreeRequest& request, const WorkLayout& layout)
      : tree_(CopyOf(request.tree), layout.trees().front().wanted, request.root) {}

  absl::Span<const TreePlan> trees() const override { return {&tree_, 1}; }

 private:
  const TreePlan tree_;
};

// Has no check of its own: the signer compares the nodes with those that its key has.
class SubtreeWork final : public Work {
 public:
  explicit SubtreeWork(const SubtreeRequest& request)
      : layout_(request), plan_(std::make_shared<SubtreePlan>(request, layout_)) {
    order_.params.levels = {request.tree.params};
    order_.verification = request.twice ? Verification::kFull : Verification::kSample;
  }

  const Order& order() const override { return order_; }
  const WorkLayout& layout() const override { return layout_; }
  std::string_view noun() const override { return "tree"; }

  absl::StatusOr<Items> Open(uint64_t /*first*/, size_t /*count*/) const override {
    return Items{plan_};
  }

  std::vector<absl::StatusOr<Product>> CheckAndAssemble(
      absl::Span<const FinishedItem> items) const override {
    std::vector<absl::StatusOr<Product>> products;
    for (const FinishedItem& item : items) {
      products.emplace_back(PickNodes(item.runs.front(), layout_.trees().front().wanted));
    }
    return products;
  }

 private:
  Order order_;
  const SubtreeLayout layout_;
  const std::shared_ptr<const WorkItem> plan_;
};

}  // namespace

absl::StatusOr<NodeMap> SubtreeOnEngine(Engine& engine, const SubtreeRequest& request) {
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Generation> generation,
                      engine.Start(std::make_unique<SubtreeWork>(request)));
  while (true) {
    const Progress progress = generation->Await(0, absl::Seconds(1));
    KG_RETURN_IF_ERROR(progress.status);
    if (progress.keys_ready > 0)
      return std::get<NodeMap>(std::move(*generation->Take(0, 1).front()));
  }
}

}  // namespace keygrove
