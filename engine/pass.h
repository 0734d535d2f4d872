// The units in which an order's work moves between the scheduler and its workers.
#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/route.h"
#include "engine/tree_run.h"
#include "engine/work.h"

namespace keygrove {

using Clock = std::chrono::steady_clock;

// One computation of all of an item's trees.
struct Pass {
  Pass(uint64_t index, std::shared_ptr<const WorkItem> plan, StationSet allowed,
       std::shared_ptr<const Pass> first);

  uint64_t untaken_leaves() const;
  bool done() const;

  // The stations whose results are in this pass or in the first.
  StationSet contributors() const { return used | (first ? first->used : 0); }

  // The cards that it used, and the CPU back end that did the most.
  StationSet credited() const;

  // The check before release, for a pass that is done. DataLoss means a wrong result.
  absl::StatusOr<Product> CheckAndAssemble() const;

  uint64_t index;
  std::shared_ptr<const WorkItem> plan;
  std::shared_ptr<const Pass> first;  // Set in the second pass of a full verification.
  std::vector<TreeRun> runs;
  std::mutex merging;  // For the merging side of its runs.
  StationSet allowed;
  StationSet used = 0;
  std::map<size_t, uint64_t> cpu_leaves;  // By station.
};

using PassQueue = std::list<std::shared_ptr<Pass>>;

// Items that a worker is to open: it draws their seeds and plans their trees.
struct Opening {
  uint64_t first = 0;
  uint64_t count = 0;
};

// A pass that is done, and what its check has found.
struct Check {
  std::shared_ptr<const Pass> pass;
  absl::StatusOr<std::shared_ptr<const Product>> product;
};

// Jobs for one call to one back end.
struct Batch {
  struct Source {
    std::shared_ptr<Pass> pass;
    TreeRun* run;
    NodeId root;
    uint64_t new_leaves = 0;  // Once its result is merged.
  };

  size_t station = 0;
  LeafParams params;
  double weight = 1;            // Of one of its leaves, as WorkLayout counts work.
  std::vector<Source> sources;  // One for each job.
  uint64_t leaves = 0;
  Clock::time_point due;
  double cpu_seconds = 0;  // That its worker spent on it.
  bool reoffered = false;

  double work() const { return weight * static_cast<double>(leaves); }
};

}  // namespace keygrove
