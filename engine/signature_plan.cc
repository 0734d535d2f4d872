#include "engine/signature_plan.h"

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
    std::vector<TreeParams> parts = params.levels;
    parts.insert(parts.end(), params.stateless->fors_trees, params.stateless->fors);
    for (const TreeParams& tree : parts) {
      mutable_trees().push_back({{}, tree, {}, PathIds(tree.height, 0)});
    }
    mutable_trees().front().subtree_height = params.stateless->kept_level;
    Tally();
  }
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

  absl::StatusOr<std::shared_ptr<const WorkItem>> Open(uint64_t index) const override {
    return std::make_shared<SignaturePlan>(*this, messages_[index]);
  }

 private:
  class SignaturePlan final : public WorkItem {
   public:
    SignaturePlan(const SignatureWork& work, const MessageDigest& message)
        : work_(work), message_(message) {
      for (TreeSignature& part : DraftStateless(work.key_, message)) {
        const uint32_t height =
            work.layout_.trees()[trees_.size()].subtree_height.value_or(part.tree.params.height);
        trees_.emplace_back(std::move(part.tree), PathIds(static_cast<int>(height), part.leaf),
                            NodeId{height, part.leaf >> height});
      }
    }

    const std::deque<TreePlan>& trees() const override { return trees_; }

    absl::StatusOr<Product> CheckAndAssemble(absl::Span<const TreeRun> runs) const override {
      Signature draft = DraftStateless(work_.key_, message_);
      for (size_t i = 0; i < draft.size(); ++i) {
        const auto node_at = [&](NodeId id) {
          const bool is_kept = i == 0 && id.level >= trees_[0].root().level;
          return (is_kept ? work_.upper_levels_ : runs[i].nodes()).at(id);
        };
        TreeSignature& part = draft[i];
        std::ranges::transform(PathIds(part.tree.params.height, part.leaf),
                               std::back_inserter(part.path), node_at);
        part.root = node_at(RootOf(part.tree.params));
      }
      const bool is_full = work_.order_.verification == Verification::kFull;
      return CompleteStateless(FastHasher(), is_full ? PlainHasher() : FastHasher(),
                               work_.key_.public_key, message_, std::move(draft));
    }

   private:
    const SignatureWork& work_;
    const MessageDigest& message_;
    std::deque<TreePlan> trees_;
  };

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
  if (!key.params.stateless) return absl::InvalidArgumentError("the key is not stateless");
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
  for (; signatures.size() < count; generation->Release(signatures.size())) {
    KG_RETURN_IF_ERROR(generation->Await(signatures.size(), absl::Seconds(1)).status);
    std::ranges::move(generation->Signatures(signatures.size(), count),
                      std::back_inserter(signatures));
  }
  return signatures;
}

}  // namespace keygrove
