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
#include "engine/devices/route.h"
#include "engine/schedule/tree_run.h"
#include "engine/work.h"

namespace keygrove {

using Clock = std::chrono::steady_clock;

// One computation of all of an item's trees.
struct Pass {
  Pass(uint64_t index, std::shared_ptr<const WorkItem> plan, StationSet allowed,
       std::shared_ptr<const Pass> first);

  uint64_t untaken_leaves() const;
  bool is_second() const { return first != nullptr; }

  // The stations whose results are in this pass or in the first.
  StationSet contributors() const { return used | (first ? first->used : 0); }

  // The cards that it used, and the CPU back end that did the most.
  StationSet credited() const;

  // For a pass that is done. True of a first one.
  bool AgreesWithFirst() const;

  uint64_t index;
  std::shared_ptr<const WorkItem> plan;
  std::shared_ptr<const Pass> first;  // Set in the second pass of a full verification.
  std::vector<TreeRun> runs;
  std::mutex merging;  // For the merging side of its runs.
  StationSet allowed;
  StationSet used = 0;
  uint64_t missing_leaves = 0;
  std::map<size_t, uint64_t> cpu_leaves;  // By station.
};

using PassQueue = std::list<std::shared_ptr<Pass>>;

// Items that a worker is to open: it draws their seeds and plans their trees.
struct Opening {
  uint64_t first = 0;
  uint64_t count = 0;
  StationSet allowed = 0;
};

// One of WorkItem::early_checks.
struct EarlyCheck {
  std::shared_ptr<const WorkItem> item;
  size_t number = 0;
};

// Passes that are done, and what their checks have found.
struct Checks {
  std::shared_ptr<const Route> route;  // As it was then. Cards may join later.
  std::vector<std::shared_ptr<const Pass>> passes;
  std::vector<absl::StatusOr<std::shared_ptr<Product>>> products;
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
  Device* device = nullptr;  // That station's.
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
