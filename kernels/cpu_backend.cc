#include "kernels/cpu_backend.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "kernels/lane_kernel.h"
#include "schemes/secret.h"

namespace keygrove {
namespace {

// A megabyte of nodes for each thread.
constexpr uint32_t kMaxBatchLeaves = 1 << 14;

// The kernels spill seeds and chain values to the stack. kernels/BUILD caps their frames, and no
// more than three are live at once.
[[gnu::noinline]] void WipeKernelStack() {
  std::array<uint8_t, size_t{3} * 32 * 1024> stack;
  Wipe(stack.data(), stack.size());
}

// Collects tasks and hands them to `run` a full set of lanes at a time.
template <class Run>
class LaneFiller {
 public:
  LaneFiller(int lanes, Run run) : lanes_(lanes), run_(run) {}

  void Add(const NodeTask& task) {
    tasks_[size_++] = task;
    if (size_ == lanes_) Flush();
  }

  void Flush() {
    if (size_ == 0) return;
    std::fill(tasks_.begin() + size_, tasks_.end(), tasks_[size_ - 1]);
    run_(tasks_.data());
    size_ = 0;
  }

 private:
  int lanes_;
  Run run_;
  std::array<NodeTask, kMaxLanes> tasks_;
  int size_ = 0;
};

class LaneBackend final : public Backend {
 public:
  using Select = LaneKernel (*)(const LeafParams&);

  explicit LaneBackend(Select select) : select_(select) {}

  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& params) override {
    return BatchShape{static_cast<uint32_t>(select_(params).lanes), kMaxBatchLeaves};
  }

  // Goes level by level through all jobs together, so that small trees still fill the lanes.
  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override {
    const LaneKernel kernel = select_(params);
    if (kernel.lanes == 0) return absl::UnimplementedError("it has no kernel for this hash");
    std::vector<SubtreeResult> results(jobs.size());
    uint32_t top = 0;
    for (size_t i = 0; i < jobs.size(); ++i) {
      results[i].wanted.resize(jobs[i].wanted.size());
      top = std::max(top, jobs[i].root.level);
    }
    std::vector<std::vector<Node>> rows(jobs.size());
    for (uint32_t level = 0; level <= top; ++level) {
      rows = ComputeLevel(kernel, params, jobs, level, rows);
      for (size_t i = 0; i < jobs.size(); ++i) PickNodes(jobs[i], level, rows[i], results[i]);
    }
    WipeKernelStack();
    return results;
  }

 private:
  using Rows = std::vector<std::vector<Node>>;

  static Rows ComputeLevel(const LaneKernel& kernel, const LeafParams& params,
                           absl::Span<const SubtreeJob> jobs, uint32_t level, const Rows& below) {
    LaneFiller filler(kernel.lanes, [&](const NodeTask* tasks) {
      level == 0 ? kernel.leaves(params, tasks) : kernel.parents(level, tasks);
    });
    Rows rows(jobs.size());
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (jobs[i].root.level < level) continue;
      rows[i].resize(LeavesUnder(jobs[i].root) >> level);
      const uint32_t first = FirstLeafUnder(jobs[i].root) >> level;
      for (uint32_t at = 0; at < rows[i].size(); ++at) {
        const Node* children = level == 0 ? nullptr : &below[i][size_t{2} * at];
        filler.Add({jobs[i].tree, first + at, children, &rows[i][at]});
      }
    }
    filler.Flush();
    return rows;
  }

  static void PickNodes(const SubtreeJob& job, uint32_t level, const std::vector<Node>& row,
                        SubtreeResult& result) {
    if (level == job.root.level) result.root = row.front();
    for (size_t i = 0; i < job.wanted.size(); ++i) {
      if (job.wanted[i].level == level) {
        result.wanted[i] = row[job.wanted[i].index - (FirstLeafUnder(job.root) >> level)];
      }
    }
  }

  Select select_;
};

BackendOffer Offer(const std::string& name, bool supported, std::string_view needs,
                   LaneBackend::Select select) {
  if (!supported) return {name, absl::UnavailableError(absl::StrCat("this CPU lacks ", needs))};
  return {name, std::make_unique<LaneBackend>(select)};
}

}  // namespace

std::vector<BackendOffer> OfferCpuBackends() {
  const bool has_sha = __builtin_cpu_supports("sha") && __builtin_cpu_supports("sse4.1");
  std::vector<BackendOffer> backends;
  backends.push_back(Offer("portable", true, "", &PortableKernel));
  backends.push_back(Offer("avx2", __builtin_cpu_supports("avx2"), "AVX2", &Avx2Kernel));
  backends.push_back(Offer("sha-ni", has_sha, "the SHA extensions", &ShaNiKernel));
  backends.push_back(Offer("avx512", __builtin_cpu_supports("avx512f"), "AVX-512", &Avx512Kernel));
  return backends;
}

}  // namespace keygrove
