#include "engine/pass.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"

namespace keygrove {

Pass::Pass(uint64_t key_index, std::shared_ptr<const KeyPlan> plan, StationSet allowed,
           std::shared_ptr<const Pass> first)
    : key_index(key_index), plan(std::move(plan)), first(std::move(first)), allowed(allowed) {
  // Starting one leaf later changes every job's bounds and moves every leaf to another lane.
  const LeafIndex first_leaf = this->first ? 1 : 0;
  for (const TreePlan& tree : this->plan->trees()) runs.emplace_back(tree, first_leaf);
}

uint64_t Pass::untaken_leaves() const {
  uint64_t leaves = 0;
  for (const TreeRun& run : runs) leaves += run.untaken_leaves();
  return leaves;
}

bool Pass::done() const { return std::ranges::all_of(runs, &TreeRun::done); }

StationSet Pass::credited() const {
  const auto most =
      std::ranges::max_element(cpu_leaves, {}, [](const auto& entry) { return entry.second; });
  StationSet set = used;
  for (const auto& [station, leaves] : cpu_leaves) {
    if (station != most->first) set &= ~Only(station);
  }
  return set;
}

absl::StatusOr<GeneratedKey> Pass::CheckAndAssemble() const {
  if (first && !std::ranges::equal(runs, first->runs, {}, &TreeRun::nodes, &TreeRun::nodes)) {
    return absl::DataLossError("two computations of one tree differ");
  }
  KG_RETURN_IF_ERROR(plan->Check(runs));
  return plan->Assemble(runs);
}

}  // namespace keygrove
