// Times each variant of a kernel against the product's, on the first card. docs/gpu.md explains
// them.
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/measure.h"
#include "kernels/cuda/cards.h"
#include "kernels/cuda/variants/trial.h"
#include "kernels/cuda/variants/variants.h"

namespace keygrove {
namespace {

// Each kernel fills the card a whole number of times, so that none is charged for a ragged end.
Workload FullLaunch(Backend& card, const LeafParams& params) {
  const BatchShape shape = OrDie(card.ShapeFor(params));
  return [&card, params, leaves = shape.max_leaves / shape.lanes * shape.lanes] {
    return 1.0 * OrDie(RunTrial(card, params, leaves)).leaves *
           OtsRulesFor(params).CompressionsPerLeaf(params);
  };
}

// Returns false if the variant's results are wrong.
bool Measure(benchmark::State& state, const KernelVariant<DeviceKernel>& variant) {
  const std::vector<BackendOffer> products = OfferCudaCards();
  if (!products.front().backend.ok()) {
    state.SkipWithMessage(std::string(products.front().backend.status().message()));
    return true;
  }
  std::vector<BackendOffer> others =
      OfferCards("cuda", OpenCudaDriver(variant.Finder(&FindDeviceKernel)));
  Backend& product = **products.front().backend;
  const std::unique_ptr<Backend> other = OrDie(std::move(others.front().backend));
  if (const absl::Status equal = CheckEqualResults(product, *other, variant.params); !equal.ok()) {
    state.SkipWithError(std::string(equal.message()));
    return false;
  }
  MeasureAgainst(state, "compressions", FullLaunch(*other, variant.params), "x_product",
                 FullLaunch(product, variant.params));
  state.SetLabel(products.front().description);
  return true;
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  bool all_equal = true;
  for (const auto& variant : keygrove::DeviceVariants()) {
    keygrove::Register(absl::StrCat("variant/", variant.name), /*turns=*/3,
                       [&all_equal, variant](benchmark::State& state) {
                         if (!keygrove::Measure(state, variant)) all_equal = false;
                       });
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return all_equal ? 0 : 1;
}
