// What an H100 would take, by a model of its cycles over the shipped machine code, and with the
// host's real time. docs/internals/gpu.md explains the cases.
#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/stage_time.h"
#include "bench/cards/modelled_card.h"
#include "bench/measure.h"
#include "engine/benchmark.h"
#include "engine/devices/self_test.h"

namespace keygrove {
namespace {

// All multiprocessors do the same, so one is interpreted. Only the leaves' launch counts.
void FullCard(benchmark::State& state, const std::string& name, bool abreast) {
  const TreeParams tree = OrDie(FindParameterSet(name)).top();
  TimedCard card(1);
  const BatchShape shape = OrDie(card.backend().ShapeFor(tree.leaf));
  for ([[maybe_unused]] auto turn : state) {
    // Twice what fills it, so that each of the keys abreast gets whole jobs.
    const uint32_t leaves = 2 * shape.lanes;
    CHECK_OK(RunSelfTest(card.backend(), tree.leaf, leaves, abreast ? shape.keys_abreast : 1));
    const double seconds = std::ranges::max(TimedCard::TakeSeconds());
    const double rate = kMultiprocessorsOfH100 * static_cast<double>(leaves) / seconds;
    state.counters["leaves/s"] = rate;
    state.counters["keys/s"] = rate / static_cast<double>(LeavesUnder(RootOf(tree)));
    state.SetIterationTime(seconds);
  }
}

void LoneKey(benchmark::State& state, const std::string& name) {
  const ParameterSet params = OrDie(FindParameterSet(name));
  ModelledCard* card = nullptr;
  DeviceSources sources = DeviceSources::CpuOnly();
  sources.cuda = [&card] {
    auto made = std::make_unique<ModelledCard>();
    card = made.get();
    std::vector<BackendOffer> offers;
    offers.push_back({"model", std::move(made), "", /*workers=*/4});
    return offers;
  };
  Engine engine({.sources = std::move(sources)});
  const auto make = [&] {
    Order order;
    order.params = params;
    order.backend = "cuda";
    order.seeds = SecretBytes(TreeRulesFor(params.top()).SeedSize(params.top()));
    order.verification = Verification::kSample;  // As for a key from fresh seeds.
    const double start = SecondsOn(CLOCK_MONOTONIC);
    const GeneratedKey key = OrDie(TakeFirstKey(*OrDie(engine.Start(std::move(order)))));
    return SecondsOn(CLOCK_MONOTONIC) - start;
  };
  make();
  std::vector<double> times;
  std::vector<ModelledCard::Cost> costs;
  for ([[maybe_unused]] auto turn : state) {
    card->TakeCosts();
    state.SetIterationTime(times.emplace_back(make()));
    costs = card->TakeCosts();
    CHECK_EQ(costs.size(), 1);
  }
  for (size_t i = 0; i < costs.front().launches.size(); ++i) {
    state.counters[absl::StrCat("us_launch_", i + 1)] = costs.front().launches[i] * 1e6;
  }
  state.counters["us_card"] = costs.front().seconds * 1e6;
  state.counters["us_median"] = Figure::Of(times).median * 1e6;
  state.counters["us_best"] = Figure::Of(times).lowest * 1e6;
}

void RegisterModels() {
  const std::string lms = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4";
  for (const auto& [name, abreast] :
       {std::pair(lms, false), {"XMSS-SHA2_10_256", false}, {"XMSS-SHA2_10_256", true}}) {
    Register(absl::StrCat("full_card/", name, abreast ? "/abreast" : ""), 1,
             [=](benchmark::State& state) { FullCard(state, name, abreast); });
  }
  for (const std::string& name : {lms + "," + lms, std::string("XMSSMT-SHA2_20/2_256")}) {
    Register("one_key/" + name, 1001, [=](benchmark::State& state) { LoneKey(state, name); });
  }
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  keygrove::RegisterModels();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
