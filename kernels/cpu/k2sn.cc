#include "kernels/cpu/k2sn.h"

#include <chrono>
#include <numeric>

#include "absl/log/check.h"

namespace keygrove {

K2snTree K2snTreeOnLanes(const LaneKernel& kernel, const TreeSpec& tree) {
  return K2snTree(
      tree, [swiffts = kernel.swiffts](const SwifftKey& key, absl::Span<const SwifftTask> tasks) {
        swiffts(key.data(), tasks.data(), static_cast<int>(tasks.size()));
      });
}

SubtreeResult ComputeK2snSubtree(const LaneKernel& kernel, const SubtreeJob& job) {
  CHECK(job.spec != nullptr);
  const K2snTree tree = K2snTreeOnLanes(kernel, *job.spec);
  std::vector<LeafIndex> leaves(LeavesUnder(job.root));
  std::iota(leaves.begin(), leaves.end(), FirstLeafUnder(job.root));
  std::vector<Node> row = tree.Leaves(leaves);
  SubtreeResult result = {{}, std::vector<Node>(job.wanted.size())};
  for (uint32_t level = 0; level <= job.root.level; ++level) {
    if (level > 0) row = tree.Parents({level, leaves.front() >> level}, row);
    PickFromRow(job, level, row, result);
  }
  return result;
}

double MeasureSwiffts(const LaneKernel& kernel) {
  constexpr int kTasks = 1024;
  constexpr int kRounds = 16;
  const SwifftKey key = {};
  Node result;
  const std::vector<SwifftTask> tasks(kTasks, {{}, 0, 0, &result});
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < kRounds; ++round) kernel.swiffts(key.data(), tasks.data(), kTasks);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return kTasks * kRounds / time.count();
}

}  // namespace keygrove
