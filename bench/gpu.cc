// The cards' benchmarks, each against the cards' own ceiling. docs/gpu.md explains them.
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/measure.h"
#include "kernels/cuda/cards.h"
#include "kernels/cuda/ceiling.h"

namespace keygrove {
namespace {

struct Case {
  const char* params;
  uint64_t keys;
  int turns;
};

constexpr Case kCases[] = {
    {"XMSS-SHA2_20_256", 1, 5},
    {"LMS_SHA256_M32_H20/LMOTS_SHA256_N32_W8", 1, 5},
    {"XMSS-SHA2_10_256", 2500, 3},
    {"XMSS-SHA2_10_256", 1, 51},
    {"LMS_SHA256_M24_H20/LMOTS_SHA256_N24_W4", 1, 5},
    {"LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W8", 20000, 3},
    {"LMS_SHAKE_M32_H20/LMOTS_SHAKE_N32_W4", 1, 3},
    {"XMSS-SHA2_20_192", 1, 3},
    {"XMSS-SHA2_20_512", 1, 3},
    {"XMSS-SHAKE256_20_256", 1, 3},
    {"LMS_SHA256_M32_H25/LMOTS_SHA256_N32_W8", 1, 1},
};

// The sum over the cards of the best of three runs.
double Ceiling(CardDriver& driver, const std::vector<int>& cards, HashFunction hash) {
  constexpr uint32_t kSteps = 4096;
  double total = 0;
  for (const int card : cards) {
    double best = 0;
    for (int run = 0; run < 3; ++run) {
      best = std::max(best, OrDie(RunCeiling(driver, card, hash, kSteps)).compressions_per_second);
    }
    total += best;
  }
  return total;
}

void Measure(benchmark::State& state, Engine& engine, const Case& test) {
  const auto driver = OpenCudaDriver();
  const std::vector<BackendOffer> offers = OfferCards("cuda", driver);
  std::vector<int> cards;
  for (size_t card = 0; card < offers.size(); ++card) {
    if (offers[card].backend.ok()) cards.push_back(static_cast<int>(card));
  }
  if (cards.empty()) {
    state.SkipWithMessage(std::string(offers.front().backend.status().message()));
    return;
  }
  const ParameterSet params = OrDie(FindParameterSet(test.params));
  Order warm_up;
  warm_up.params = params;
  warm_up.backend = "cuda";
  OrDie(engine.EstimateFor(warm_up));

  MeasureAgainst(state, "compressions", WholeKeys(engine, params, "cuda", test.keys), "x_openssl",
                 OpenSslLongBuffer(params.tree.leaf.hash));
  const double rate = state.counters["compressions/s"];
  const double ceiling = Ceiling(**driver, cards, params.tree.leaf.hash);
  state.counters["keys/s"] = rate / static_cast<double>(CompressionsPerTree(params.tree));
  state.counters["ceiling/s"] = ceiling;
  state.counters["of_ceiling"] = rate / ceiling;
  state.SetLabel(offers[cards.front()].description);
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  keygrove::Engine engine({});
  for (const keygrove::Case& test : keygrove::kCases) {
    keygrove::Register(absl::StrCat("gpu/", test.params, "/", test.keys), test.turns,
                       [&](benchmark::State& state) { keygrove::Measure(state, engine, test); });
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
