#include "engine/devices/self_test.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "absl/log/check.h"
#include "base/status_macros.h"
#include "engine/devices/known_answers.h"

namespace keygrove {

TreeSpec SelfTestTree(const LeafParams& params, int key) {
  const TreeParams tree = {params, /*height=*/20};
  SecretBytes seeds(TreeRulesFor(tree).SeedSize(tree));
  std::iota(seeds.RevealMutable().begin(), seeds.RevealMutable().end(), 1 + key);
  return TreeRulesFor(tree).TreeFromSeeds(tree, seeds);
}

absl::Status RunSelfTest(Backend& backend, const LeafParams& params, uint32_t leaves, int trees) {
  CHECK_GE(trees, 1);
  std::vector<TreeInput> inputs(trees);
  std::vector<TreeSpec> specs(trees);
  for (int i = 0; i < trees; ++i) {
    specs[i] = SelfTestTree(params, i % kKeysAbreast);
    FillTreeInput(specs[i], inputs[i]);
  }
  // Copies of one job put a checked value into every lane.
  const NodeId known = KnownNode(params);
  // Jobs are small enough that each tree gets as many, and that together they have all the leaves.
  const int tallest = std::min({std::bit_width(leaves) - 6, std::countr_zero(leaves / trees), 8});
  const auto level = static_cast<uint32_t>(std::max(tallest, static_cast<int>(known.level)));
  std::vector<SubtreeJob> jobs(std::max<size_t>(leaves >> level, trees),
                               {nullptr, {level, 0}, {known}});
  for (size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].tree = &inputs[i % trees];
    jobs[i].spec = &specs[i % trees];
  }
  KG_ASSIGN_OR_RETURN(const std::vector<SubtreeResult> results, backend.Compute(params, jobs));
  bool right = results.size() == jobs.size();
  for (size_t i = 0; right && i < jobs.size(); ++i) {
    const size_t key = i % trees % kKeysAbreast;
    right = results[i].root == results[key].root &&
            IsKnownAnswer(params, key, results[i].wanted.front());
  }
  return right ? absl::OkStatus() : absl::DataLossError("it failed its known-answer self-test");
}

}  // namespace keygrove
