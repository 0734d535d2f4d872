// One computation of one tree: hands out subtree jobs and merges their results.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "base/secret.h"
#include "kernels/core/backend.h"
#include "schemes/scheme.h"

namespace keygrove {

// A tree, or the subtree under `root`, and the nodes to keep from it.
class TreePlan {
 public:
  TreePlan(TreeSpec spec, std::vector<NodeId> wanted, std::optional<NodeId> root = std::nullopt);
  TreePlan(TreePlan&&) = default;
  ~TreePlan() { Wipe(&input_, sizeof(input_)); }

  // Offers the back ends to sign the root of `below` with this leaf. Neither plan may move later.
  void OfferSigning(LeafIndex leaf, const TreePlan& below) { signing_ = {leaf, &below.input_}; }

  const TreeSpec& spec() const { return spec_; }
  NodeId root() const { return root_; }
  absl::Span<const NodeId> wanted() const { return wanted_; }
  // Among the wanted nodes.
  std::optional<size_t> PlaceOf(NodeId id) const;
  SubtreeJob JobFor(NodeId root) const;

 private:
  TreeSpec spec_;
  NodeId root_;
  TreeInput input_;
  std::vector<NodeId> wanted_;  // Sorted; includes the root.
  std::optional<RootSigning> signing_;
};

// The outcome depends neither on the split nor on the order of results, and memory is bounded by
// the jobs in flight.
//
// It has two sides, and each needs a lock of its own, so that merging does not hold the scheduler
// up. Absorb and nodes belong to the merging side, PutBack to both, and the rest to the scheduler.
class TreeRun {
 public:
  // Starts `skipped` leaves in, and wraps round. `plan` must outlive the run.
  TreeRun(const TreePlan& plan, LeafIndex skipped);

  const TreePlan& plan() const { return *plan_; }
  uint64_t untaken_leaves() const { return untaken_leaves_; }
  bool done() const { return missing_leaves_ == 0; }

  // The next job's root, over at most `max_leaves`. Both that and untaken_leaves() must be
  // positive.
  NodeId Take(uint64_t max_leaves);

  // Offers a job's leaves again. The first holder's result stays welcome.
  void PutBack(NodeId root);

  // Returns how many of the job's leaves were still missing.
  uint64_t Absorb(const SubtreeJob& job, SubtreeResult result);
  // Tells the scheduler's side what Absorb returned.
  void CountAbsorbed(uint64_t new_leaves);

  // Once done: the plan's wanted nodes in their order, and one of them.
  absl::Span<const Node> nodes() const { return nodes_; }
  const Node& at(NodeId id) const { return nodes_[plan_->PlaceOf(id).value()]; }
  // Empty unless a back end took the plan's offer.
  ByteView one_time_signature() const { return one_time_signature_; }

 private:
  struct LeafRange {
    LeafIndex begin;
    LeafIndex end;
  };

  bool IsCovered(NodeId id) const;

  const TreePlan* plan_;
  absl::InlinedVector<LeafRange, 2> untaken_;  // Taken from the back.
  uint64_t untaken_leaves_;
  uint64_t missing_leaves_;
  bool is_whole_ = false;
  NodeMap finished_;  // Until then, the roots of the largest finished subtrees.
  std::vector<Node> nodes_;
  Bytes one_time_signature_;
};

}  // namespace keygrove
