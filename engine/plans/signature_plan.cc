#include "engine/plans/signature_plan.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/status_macros.h"
#include "engine/work.h"
#include "kernels/cpu/hasher.h"

namespace keygrove {
namespace {

// FIPS 205 numbers the nodes of all FORS trees through, as if they lay side by side in one tall
// tree. So the engine takes neighbours as one tree, which saves most of the host's work on small
// ones.
struct Grove {
  size_t first_part;
  uint32_t more_levels;  // Above the parts' own roots. It has 2 to this power of them.
  TreeParams params;
  uint32_t computed_height;  // Of each part.

  uint32_t parts() const { return 1 << more_levels; }

  // By level and then by part, which is their sorted order.
  std::vector<NodeId> Wanted(absl::Span<const LeafAddress> addresses) const {
    std::vector<NodeId> ids;
    ids.reserve((computed_height + 1) * parts() + 1);
    const uint32_t height = params.height - more_levels;
    for (uint32_t level = 0; level <= computed_height; ++level) {
      for (uint32_t i = 0; i < parts(); ++i) {
        const NodeId above_leaf = {level, (i << height | addresses[first_part + i].leaf) >> level};
        ids.push_back(level < computed_height ? SiblingOf(above_leaf) : above_leaf);
      }
    }
    return ids;
  }
};

// In the order of a signature's parts. The paths in it only stand for those that messages choose.
class SignatureLayout final : public WorkLayout {
 public:
  explicit SignatureLayout(const ParameterSet& params) {
    constexpr int kTallestJoined = 12;
    const std::vector<PartShape> shapes = PartShapes(params);
    const std::vector<LeafAddress> anywhere(shapes.size());
    for (size_t part = 0; part < shapes.size(); part += groves_.back().parts()) {
      auto [tree, computed_height] = shapes[part];
      const int fitting = std::bit_width(shapes.size() - part) - 1;
      const int more = IsFors(tree.leaf) ? std::clamp(kTallestJoined - tree.height, 0, fitting) : 0;
      const bool is_partial = computed_height < tree.height;
      tree.height += more;
      groves_.push_back(
          {part, static_cast<uint32_t>(more), tree, static_cast<uint32_t>(computed_height)});
      Tree& added =
          mutable_trees().emplace_back(Tree{{}, tree, {}, groves_.back().Wanted(anywhere)});
      if (is_partial) added.subtree_height = computed_height;
    }
    Tally();
  }

  absl::Span<const Grove> groves() const { return groves_; }

 private:
  std::vector<Grove> groves_;
};

class SignaturePlan final : public WorkItem {
 public:
  SignaturePlan(const PrivateKey& key, const SignatureLayout& layout, const MessageDigest& message)
      : message_(message) {
    const std::vector<LeafAddress> parts = LocateParts(key.params, message);
    trees_.reserve(layout.groves().size());
    for (const Grove& grove : layout.groves()) {
      const LeafAddress& first = parts[grove.first_part];
      TreeSpec tree = TreeOfPart(key, grove.first_part, first);
      tree.params = grove.params;
      tree.fors_tree >>= grove.more_levels;
      const uint32_t top = grove.computed_height + grove.more_levels;
      trees_.emplace_back(std::move(tree), grove.Wanted(parts), NodeId{top, first.leaf >> top});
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
      for (size_t i = 0; i < runs.size(); ++i) SetParts(layout_.groves()[i], runs[i], draft);
    }
    std::vector<absl::StatusOr<Bytes>> signatures =
        StatelessDraft::Complete(FastHasher(), key_, std::move(drafts));
    return {std::make_move_iterator(signatures.begin()), std::make_move_iterator(signatures.end())};
  }

 private:
  void SetParts(const Grove& grove, const TreeRun& run, StatelessDraft& draft) const {
    for (uint32_t i = 0; i < grove.parts(); ++i) {
      const auto node_at = [&](NodeId id) -> const Node& {
        const bool is_kept = grove.first_part == 0 && id.level >= grove.computed_height;
        return is_kept ? upper_levels_.at(id) : run.nodes().at(id.level * grove.parts() + i);
      };
      draft.SetPart(grove.first_part + i, node_at, run.one_time_signature());
    }
  }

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
