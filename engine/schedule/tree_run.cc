#include "engine/schedule/tree_run.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace keygrove {

TreePlan::TreePlan(TreeSpec spec, std::vector<NodeId> wanted, std::optional<NodeId> root)
    : spec_(std::move(spec)),
      root_(root.value_or(RootOf(spec_.params))),
      wanted_(std::move(wanted)) {
  FillTreeInput(spec_, input_);
  wanted_.push_back(root_);
  if (!std::ranges::is_sorted(wanted_)) std::ranges::sort(wanted_);
  wanted_.erase(std::ranges::unique(wanted_).begin(), wanted_.end());
}

std::optional<size_t> TreePlan::PlaceOf(NodeId id) const {
  const auto place = std::ranges::lower_bound(wanted_, id);
  if (place == wanted_.end() || *place != id) return std::nullopt;
  return place - wanted_.begin();
}

SubtreeJob TreePlan::JobFor(NodeId root) const {
  if (root == root_) return {&input_, root, wanted_, &spec_, signing_};
  SubtreeJob job = {&input_, root, {}, &spec_};
  for (uint32_t level = 0; level <= root.level; ++level) {
    auto id = std::ranges::lower_bound(wanted_, NodeId{level, FirstLeafUnder(root) >> level});
    for (; id != wanted_.end() && id->level == level && IsWithin(*id, root); ++id) {
      job.wanted.push_back(*id);
    }
  }
  return job;
}

TreeRun::TreeRun(const TreePlan& plan, LeafIndex skipped)
    : plan_(&plan), untaken_leaves_(LeavesUnder(plan.root())), missing_leaves_(untaken_leaves_) {
  const LeafIndex first = FirstLeafUnder(plan.root());
  const LeafIndex start = first + skipped % LeavesUnder(plan.root());
  if (start > first) untaken_.push_back({first, start});
  untaken_.push_back({start, first + LeavesUnder(plan.root())});
}

NodeId TreeRun::Take(uint64_t max_leaves) {
  LeafRange& range = untaken_.back();
  const uint64_t room = std::min<uint64_t>(max_leaves, range.end - range.begin);
  const auto level =
      static_cast<uint32_t>(std::min<int>(std::bit_width(room) - 1, std::countr_zero(range.begin)));
  const NodeId root = {level, range.begin >> level};
  range.begin += LeavesUnder(root);
  untaken_leaves_ -= LeavesUnder(root);
  if (range.begin == range.end) untaken_.pop_back();
  return root;
}

void TreeRun::PutBack(NodeId root) {
  if (IsCovered(root)) return;
  untaken_.push_back({FirstLeafUnder(root), FirstLeafUnder(root) + LeavesUnder(root)});
  untaken_leaves_ += LeavesUnder(root);
}

uint64_t TreeRun::Absorb(const SubtreeJob& job, SubtreeResult result) {
  if (IsCovered(job.root)) return 0;
  uint64_t new_leaves = LeavesUnder(job.root);
  std::erase_if(finished_, [&](const auto& part) {
    const bool superseded = IsWithin(part.first, job.root);
    if (superseded) new_leaves -= LeavesUnder(part.first);
    return superseded;
  });
  if (job.root == plan_->root()) {
    nodes_ = std::move(result.wanted);
    one_time_signature_ = std::move(result.one_time_signature);
    is_whole_ = true;
    return new_leaves;
  }
  nodes_.resize(plan_->wanted().size());
  for (size_t i = 0; i < job.wanted.size(); ++i) {
    nodes_[plan_->PlaceOf(job.wanted[i]).value()] = result.wanted[i];
  }

  const TreeSpec& spec = plan_->spec();
  NodeId id = job.root;
  Node node = result.root;
  while (auto sibling = finished_.extract(SiblingOf(id))) {
    const bool is_left = id.index % 2 == 0;
    id = ParentOf(id);
    node =
        TreeRulesFor(spec.params)
            .Parent(spec, id, is_left ? node : sibling.mapped(), is_left ? sibling.mapped() : node);
    if (const auto place = plan_->PlaceOf(id)) nodes_[*place] = node;
  }
  finished_[id] = node;
  return new_leaves;
}

void TreeRun::CountAbsorbed(uint64_t new_leaves) {
  missing_leaves_ -= new_leaves;
  if (done()) {
    untaken_.clear();
    untaken_leaves_ = 0;
  }
}

bool TreeRun::IsCovered(NodeId id) const {
  if (is_whole_) return true;
  for (; id.level <= plan_->root().level; id = ParentOf(id)) {
    if (finished_.contains(id)) return true;
  }
  return false;
}

}  // namespace keygrove
