#include "engine/schedule/pass.h"

#include <algorithm>
#include <utility>

namespace keygrove {

Pass::Pass(uint64_t index, std::shared_ptr<const WorkItem> plan, StationSet allowed,
           std::shared_ptr<const Pass> first)
    : index(index), plan(std::move(plan)), first(std::move(first)), allowed(allowed) {
  // Starting one leaf later changes every job's bounds and moves every leaf to another lane.
  const LeafIndex skipped = this->first ? 1 : 0;
  runs.reserve(this->plan->trees().size());
  for (const TreePlan& tree : this->plan->trees()) runs.emplace_back(tree, skipped);
  missing_leaves = untaken_leaves();
}

uint64_t Pass::untaken_leaves() const {
  uint64_t leaves = 0;
  for (const TreeRun& run : runs) leaves += run.untaken_leaves();
  return leaves;
}

StationSet Pass::credited() const {
  const auto most =
      std::ranges::max_element(cpu_leaves, {}, [](const auto& entry) { return entry.second; });
  StationSet set = used;
  for (const auto& [station, leaves] : cpu_leaves) {
    if (station != most->first) set &= ~Only(station);
  }
  return set;
}

bool Pass::AgreesWithFirst() const {
  return !first || std::ranges::equal(runs, first->runs, {}, &TreeRun::nodes, &TreeRun::nodes);
}

}  // namespace keygrove
