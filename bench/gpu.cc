// The cards' benchmarks, each against the cards' own ceiling. docs/gpu.md explains them.
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/measure.h"
#include "engine/key_layout.h"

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
    {"XMSSMT-SHA2_20/2_256", 1, 51},
    {"LMS_SHA256_M24_H20/LMOTS_SHA256_N24_W4", 1, 5},
    {"LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W8", 20000, 3},
    {"LMS_SHAKE_M32_H20/LMOTS_SHAKE_N32_W4", 1, 3},
    {"XMSS-SHA2_20_192", 1, 3},
    {"XMSS-SHA2_20_512", 1, 3},
    {"XMSS-SHAKE256_20_256", 1, 3},
    {"LMS_SHA256_M32_H25/LMOTS_SHA256_N32_W8", 1, 1},
};

// The sum over the cards of the best of three runs.
double Ceiling(const std::vector<const Station*>& cards, const LeafParams& params) {
  double total = 0;
  for (const Station* card : cards) {
    const auto run = [&] { return OrDie(card->device->backend().MeasureCeiling(params)); };
    total += std::max({run(), run(), run()});
  }
  return total;
}

void Measure(benchmark::State& state, Engine& engine, const Case& test) {
  const ParameterSet params = OrDie(FindParameterSet(test.params));
  Order warm_up;
  warm_up.params = params;
  warm_up.backend = "cuda";
  const absl::StatusOr<Route> route = engine.RouteFor(warm_up);
  if (!route.ok()) {
    state.SkipWithMessage(std::string(route.status().message()));
    return;
  }
  const std::vector<const Station*> cards = route->Members(route->makers);

  MeasureAgainst(state, "compressions", WholeKeys(engine, params, "cuda", test.keys), "x_openssl",
                 OpenSslLongBuffer(params.top().leaf.hash));
  const double rate = state.counters["compressions/s"];
  const double ceiling = Ceiling(cards, params.top().leaf);
  state.counters["keys/s"] = rate / CompressionsOf(warm_up);
  state.counters["ceiling/s"] = ceiling;
  state.counters["of_ceiling"] = rate / ceiling;
  state.SetLabel(cards.front()->device->info().description);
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
