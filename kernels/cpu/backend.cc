#include "kernels/cpu/backend.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "kernels/cpu/driver.h"
#include "kernels/cpu/gmss.h"
#include "kernels/cpu/k2sn.h"

namespace keygrove {
namespace {

// Over a megabyte of nodes for each thread.
constexpr uint32_t kMaxBatchLeaves = 1 << 14;

// The engine's own threads have room, so only a self-test on a caller's thread meets this. The code
// tells the engine that the back end is not at fault.
absl::Status StackIsTooSmall() { return absl::AbortedError("this thread's stack is too small"); }

class LaneBackend final : public Backend {
 public:
  explicit LaneBackend(SelectKernel select) : select_(select) {}

  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& params) override {
    const LaneKernel kernel = select_(params);
    const uint32_t level = IsFors(params) ? kForsSubtreeLevel : 0;
    return BatchShape{static_cast<uint32_t>(kernel.lanes) << level, kMaxBatchLeaves,
                      kernel.leaves_abreast != nullptr ? kKeysAbreast : 1};
  }

  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override {
    const LaneKernel kernel = select_(params);
    if (kernel.lanes == 0) return NoKernel();
    if (!HasStackFor(kernel)) return StackIsTooSmall();
    std::vector<SubtreeResult> results;
    if (kernel.swiffts != nullptr) {
      for (const SubtreeJob& job : jobs) results.push_back(ComputeK2snSubtree(kernel, job));
    } else if (HasSeedPerLeaf(params)) {
      results = Reduce(kernel, jobs, 0, ComputeSeededLeaves(kernel, params, jobs));
    } else if (IsFors(params)) {
      results = ComputeFors(kernel, params, jobs);
    } else {
      results = Reduce(kernel, jobs, 0, ComputeLeaves(kernel, params, jobs));
    }
    WipeKernelStack(kernel.frame_bytes);
    return results;
  }

  // The kernel's own chain loop, on chains so long that nothing else counts.
  absl::StatusOr<double> MeasureCeiling(const LeafParams& params) override {
    const LaneKernel kernel = select_(params);
    if (kernel.lanes == 0) return NoKernel();
    if (!HasStackFor(kernel)) return StackIsTooSmall();
    if (kernel.swiffts != nullptr) return MeasureSwiffts(kernel);
    const int step_cost = OtsRulesFor(params).CompressionsPerStep(params);
    const int steps = 16384 / step_cost;
    const TreeInput tree;
    Node value;
    const std::vector<ChainTask> tasks(kernel.lanes, {&tree, 0, 0, 0, steps, &value});
    const auto start = std::chrono::steady_clock::now();
    kernel.finish_chains(tasks.data());
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    return kernel.lanes * steps * step_cost / time.count();
  }

 private:
  using Rows = std::vector<std::vector<Node>>;

  // Takes each job's row at level `base`, and gives its nodes from there up. Goes level by level
  // through all jobs together, so that small trees still fill the lanes.
  static std::vector<SubtreeResult> Reduce(const LaneKernel& kernel,
                                           absl::Span<const SubtreeJob> jobs, uint32_t base,
                                           Rows rows) {
    std::vector<SubtreeResult> results(jobs.size());
    uint32_t top = 0;
    for (size_t i = 0; i < jobs.size(); ++i) {
      results[i].wanted.resize(jobs[i].wanted.size());
      top = std::max(top, jobs[i].root.level);
    }
    for (uint32_t level = base; level <= top; ++level) {
      if (level > base) rows = ComputeParents(kernel, jobs, level, rows);
      for (size_t i = 0; i < jobs.size(); ++i) PickFromRow(jobs[i], level, rows[i], results[i]);
    }
    return results;
  }

  // The few nodes that are wanted from within the lanes' subtrees become jobs of their own.
  static std::vector<SubtreeResult> ComputeFors(const LaneKernel& kernel, const LeafParams& params,
                                                absl::Span<const SubtreeJob> jobs) {
    LaneFiller<NodeTask> filler(kernel.lanes, kernel.fors_subtrees);
    Rows rows(jobs.size());
    for (size_t i = 0; i < jobs.size(); ++i) {
      rows[i].resize(LeavesUnder(jobs[i].root) >> kForsSubtreeLevel);
      const uint32_t first = FirstLeafUnder(jobs[i].root) >> kForsSubtreeLevel;
      for (uint32_t at = 0; at < rows[i].size(); ++at) {
        filler.Add({jobs[i].tree, first + at, nullptr, &rows[i][at]});
      }
    }
    filler.Flush();
    std::vector<SubtreeResult> results = Reduce(kernel, jobs, kForsSubtreeLevel, std::move(rows));

    std::vector<SubtreeJob> low_jobs;
    std::vector<Node*> places;
    for (size_t i = 0; i < jobs.size(); ++i) {
      const auto add_if_low = [&](NodeId id, Node& place) {
        if (id.level >= kForsSubtreeLevel) return;
        low_jobs.push_back({jobs[i].tree, id, {}});
        places.push_back(&place);
      };
      add_if_low(jobs[i].root, results[i].root);
      for (size_t at = 0; at < jobs[i].wanted.size(); ++at) {
        add_if_low(jobs[i].wanted[at], results[i].wanted[at]);
      }
    }
    const std::vector<SubtreeResult> low =
        Reduce(kernel, low_jobs, 0, ComputeLeaves(kernel, params, low_jobs));
    for (size_t i = 0; i < low.size(); ++i) *places[i] = low[i].root;
    return results;
  }

  static Rows ComputeLeaves(const LaneKernel& kernel, const LeafParams& params,
                            absl::Span<const SubtreeJob> jobs) {
    using Group = std::array<NodeTask, kKeysAbreast>;
    const int quarter = kernel.lanes / kKeysAbreast;
    LaneFiller<Group> abreast(quarter, [&](const Group* groups) {
      std::array<NodeTask, kMaxLanes> tasks;
      for (int at = 0; at < kernel.lanes; ++at) tasks[at] = groups[at % quarter][at / quarter];
      kernel.leaves_abreast(params, tasks.data());
    });
    LaneFiller<NodeTask> alone(kernel.lanes,
                               [&](const NodeTask* tasks) { kernel.leaves(params, tasks); });
    Rows rows(jobs.size());
    for (size_t i = 0; i < jobs.size(); ++i) rows[i].resize(LeavesUnder(jobs[i].root));
    for (size_t i = 0; i < jobs.size();) {
      const bool grouped =
          kernel.leaves_abreast != nullptr && StartAbreast(jobs.subspan(i), kKeysAbreast);
      const size_t width = grouped ? kKeysAbreast : 1;
      for (uint32_t at = 0; at < rows[i].size(); ++at) {
        Group group;
        for (size_t key = 0; key < width; ++key) {
          group[key] = {jobs[i + key].tree, FirstLeafUnder(jobs[i].root) + at, nullptr,
                        &rows[i + key][at]};
        }
        grouped ? abreast.Add(group) : alone.Add(group.front());
      }
      i += width;
    }
    abreast.Flush();
    alone.Flush();
    return rows;
  }

  static Rows ComputeSeededLeaves(const LaneKernel& kernel, const LeafParams& params,
                                  absl::Span<const SubtreeJob> jobs) {
    Rows rows(jobs.size());
    for (size_t i = 0; i < jobs.size(); ++i) {
      rows[i].resize(LeavesUnder(jobs[i].root));
      GmssLeavesFromSeeds(kernel, params, LeafSeedsOf(jobs[i]).Reveal(), absl::MakeSpan(rows[i]));
    }
    return rows;
  }

  static Rows ComputeParents(const LaneKernel& kernel, absl::Span<const SubtreeJob> jobs,
                             uint32_t level, const Rows& below) {
    LaneFiller<NodeTask> filler(kernel.lanes,
                                [&](const NodeTask* tasks) { kernel.parents(level, tasks); });
    Rows rows(jobs.size());
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (jobs[i].root.level < level) continue;
      rows[i].resize(LeavesUnder(jobs[i].root) >> level);
      const uint32_t first = FirstLeafUnder(jobs[i].root) >> level;
      for (uint32_t at = 0; at < rows[i].size(); ++at) {
        filler.Add({jobs[i].tree, first + at, &below[i][size_t{2} * at], &rows[i][at]});
      }
    }
    filler.Flush();
    return rows;
  }

  SelectKernel select_;
};

}  // namespace

std::vector<BackendOffer> OfferCpuBackends() {
  std::vector<BackendOffer> backends;
  for (const InstructionSet& set : InstructionSets()) {
    if (set.supported) {
      backends.push_back({.name = set.name,
                          .backend = std::make_unique<LaneBackend>(set.select),
                          .outrun_by = set.outrun_by});
    } else {
      backends.push_back(
          {set.name, absl::UnavailableError(absl::StrCat("this CPU lacks ", set.needs))});
    }
  }
  return backends;
}

}  // namespace keygrove
