#include "engine/plans/signature_plan.h"

#include <utility>

#include "base/status_macros.h"
#include "engine/work.h"
#include "kernels/cpu/hasher.h"

namespace keygrove {
namespace {

// In the order of a signature's parts. The paths in it only stand for those that messages choose.
class SignatureLayout final : public WorkLayout {
 public:
  explicit SignatureLayout(const ParameterSet& params) {
    for (const auto& [tree, computed_height] : PartShapes(params)) {
      Tree& part = mutable_trees().emplace_back(Tree{{}, tree, {}, PathIds(tree.height, 0)});
      if (computed_height < tree.height) part.subtree_height = computed_height;
    }
    Tally();
  }
};

class SignaturePlan final : public WorkItem {
 public:
  SignaturePlan(const PrivateKey& key, const WorkLayout& layout, const MessageDigest& message)
      : message_(message) {
    const std::vector<LeafAddress> parts = LocateParts(key.params, message);
    trees_.reserve(parts.size());
    for (size_t part = 0; part < parts.size(); ++part) {
      const WorkLayout::Tree& tree = layout.trees()[part];
      const uint32_t height = tree.subtree_height.value_or(tree.params.height);
      const LeafIndex leaf = parts[part].leaf;
      trees_.emplace_back(TreeOfPart(key, part, parts[part]),
                          PathIds(static_cast<int>(height), leaf), NodeId{height, leaf >> height});
    }
    for (size_t layer = 0; layer + 1 < key.params.levels.size(); ++layer) {
      trees_[layer].OfferSigning(parts[layer].leaf, trees_[layer + 1]);
    }
  }

  absl::Span<const TreePlan> trees() const override { return trees_; }
  const MessageDigest& message() const { return message_; }

 private:
  const MessageDigest& message_;
  std::vector<TreePlan> trees_;
};

// Owns all that its items read, since a device may still hold one after the order has ended.
class SignatureWork final : public Work {
 public:
  SignatureWork(Order order, const PrivateKey& key, NodeMap upper_levels,
                std::vector<MessageDigest> messages)
      : order_(std::move(order)),
        layout_(key.params),
        key_{key.params, SecretBytes(key.seeds.Reveal()), key.public_key, {}, {}, {}},
        upper_levels_(std::move(upper_levels)),
        messages_(std::move(messages)) {}

  const Order& order() const override { return order_; }
  const WorkLayout& layout() const override { return layout_; }
  std::string_view noun() const override { return "signature"; }

  absl::StatusOr<Items> Open(uint64_t first, size_t count) const override {
    Items items;
    for (const MessageDigest& message : absl::MakeSpan(messages_).subspan(first, count)) {
      items.push_back(std::make_shared<SignaturePlan>(key_, layout_, message));
    }
    return items;
  }

  std::vector<absl::StatusOr<Product>> CheckAndAssemble(
      absl::Span<const FinishedItem> items) const override {
    std::vector<StatelessDraft> drafts;
    drafts.reserve(items.size());
    for (const auto& [item, runs, checker] : items) {
      StatelessDraft& draft =
          drafts.emplace_back(key_.params, static_cast<const SignaturePlan*>(item)->message());
      for (size_t part = 0; part < runs.size(); ++part) {
        const TreeRun& run = runs[part];
        const auto node_at = [&](NodeId id) -> const Node& {
          const bool is_kept = part == 0 && id.level >= run.plan().root().level;
          return is_kept ? upper_levels_.at(id) : run.at(id);
        };
        draft.SetPart(part, node_at, run.one_time_signature());
      }
    }
    std::vector<absl::StatusOr<Bytes>> signatures =
        StatelessDraft::Complete(FastHasher(), key_, std::move(drafts));
    return {std::make_move_iterator(signatures.begin()), std::make_move_iterator(signatures.end())};
  }

 private:
  const Order order_;
  const SignatureLayout layout_;
  const PrivateKey key_;
  const NodeMap upper_levels_;
  const std::vector<MessageDigest> messages_;
};

}  // namespace

absl::StatusOr<std::vector<Bytes>> SignOnEngine(Engine& engine, const PrivateKey& key,
                                                std::vector<MessageDigest> messages,
                                                const SigningEffort& effort) {
  KG_RETURN_IF_ERROR(CheckListed(key.params));
  std::optional<NodeMap> upper_levels = UpperLevels(key);
  if (!upper_levels.has_value()) {
    return absl::InternalError("the nodes that the key keeps do not lead to its root");
  }
  std::vector<Bytes> signatures;
  const size_t count = messages.size();
  if (count == 0) return signatures;

  Order order;
  order.params = key.params;
  order.count = count;
  order.backend = effort.backend;
  order.threads = effort.threads;
  order.verification = effort.verification;
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Generation> generation,
                      engine.Start(std::make_unique<SignatureWork>(
                          std::move(order), key, *std::move(upper_levels), std::move(messages))));
  signatures.reserve(count);
  for (; signatures.size() < count; generation->Release(signatures.size())) {
    KG_RETURN_IF_ERROR(generation->Await(signatures.size(), absl::Seconds(1)).status);
    for (const std::shared_ptr<Product>& product : generation->Take(signatures.size(), count)) {
      signatures.push_back(std::get<Bytes>(std::move(*product)));
    }
  }
  return signatures;
}

}  // namespace keygrove
