#include "kernels/cuda/variants/trial.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "absl/log/check.h"
#include "base/status_macros.h"
#include "kernels/cuda/launch.h"

namespace keygrove {

absl::StatusOr<Trial> RunTrial(Backend& card, const LeafParams& params, uint32_t leaves) {
  CHECK_GE(leaves, kWarpSize);
  std::vector<TreeInput> trees(kWarpSize, {.height = 20});
  for (uint32_t key = 0; key < kWarpSize; ++key) {
    std::iota(trees[key].secret_seed, trees[key].secret_seed + params.n, key);
    std::iota(trees[key].public_seed, trees[key].public_seed + 16, 100 + key);
  }
  // Jobs of this height are too few for the host's work on them to count.
  constexpr uint32_t kTallestJob = 7;
  const uint32_t level = std::min<uint32_t>(std::bit_width(leaves / kWarpSize) - 1, kTallestJob);
  std::vector<SubtreeJob> jobs;
  for (uint32_t index = 0; index < leaves / kWarpSize >> level; ++index) {
    for (const TreeInput& tree : trees) jobs.push_back({&tree, {level, index}, {}});
  }
  KG_ASSIGN_OR_RETURN(const std::vector<SubtreeResult> results, card.Compute(params, jobs));
  Trial trial = {static_cast<uint32_t>(jobs.size()) << level, {}};
  for (const SubtreeResult& result : results) trial.roots.push_back(result.root);
  return trial;
}

absl::Status CheckEqualResults(Backend& product, Backend& variant, const LeafParams& params) {
  KG_ASSIGN_OR_RETURN(const BatchShape product_shape, product.ShapeFor(params));
  KG_ASSIGN_OR_RETURN(const BatchShape variant_shape, variant.ShapeFor(params));
  const uint32_t leaves = std::max(product_shape.lanes, variant_shape.lanes);
  KG_ASSIGN_OR_RETURN(const Trial expected, RunTrial(product, params, leaves));
  KG_ASSIGN_OR_RETURN(const Trial found, RunTrial(variant, params, leaves));
  if (found.roots == expected.roots) return absl::OkStatus();
  return absl::DataLossError("the variant's roots differ from those of the product's kernel");
}

}  // namespace keygrove
