// One computation of one tree: hands out subtree jobs and merges their results.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/secret.h"
#include "kernels/core/backend.h"
#include "schemes/scheme.h"

namespace keygrove {

// A tree, or the subtree under `root`, and the nodes to keep from it.
class TreePlan {
 public:
  TreePlan(TreeSpec spec, std::vector<NodeId> wanted, std::optional<NodeId> root = std::nullopt);

  const TreeSpec& spec() const { return spec_; }
  NodeId root() const { return root_; }
  bool Wants(NodeId id) const;
  SubtreeJob JobFor(NodeId root) const;

 private:
  TreeSpec spec_;
  NodeId root_;
  Wiped<TreeInput> input_;
  std::vector<NodeId> wanted_;  // Sorted; includes the root.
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
  uint64_t Absorb(const SubtreeJob& job, const SubtreeResult& result);
  // Tells the scheduler's side what Absorb returned.
  void CountAbsorbed(uint64_t new_leaves);

  // All wanted nodes, once done.
  const NodeMap& nodes() const { return nodes_; }

 private:
  struct LeafRange {
    LeafIndex begin;
    LeafIndex end;
  };

  bool IsCovered(NodeId id) const;

  const TreePlan* plan_;
  std::vector<LeafRange> untaken_;  // Taken from the back.
  uint64_t untaken_leaves_;
  uint64_t missing_leaves_;
  NodeMap finished_;  // The roots of the largest finished subtrees.
  NodeMap nodes_;
};

}  // namespace keygrove
