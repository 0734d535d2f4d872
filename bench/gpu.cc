// Whole keys and signatures on the cards, in memory. docs/internals/gpu.md explains the figures.
#include <algorithm>
#include <future>
#include <iostream>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/cpu_limit.h"
#include "base/stage_time.h"
#include "bench/measure.h"
#include "engine/benchmark.h"
#include "engine/devices/self_test.h"
#include "engine/plans/signature_plan.h"

namespace keygrove {
namespace {

enum class Item : uint8_t { kKeys, kSignatures };

struct Case {
  Item item;
  const char* params;
  uint64_t count;
  int turns;
  const char* backend = "cuda";
};

using enum Item;
constexpr char kLmsH10[] = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4";
constexpr char kHss[] =
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4,LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4";

constexpr Case kCases[] = {
    {kKeys, kLmsH10, 1, 201},
    {kKeys, kHss, 1, 201},
    {kKeys, kHss, 1, 201, "auto"},
    {kKeys, kHss, 1, 51, "cpu"},
    {kKeys, "XMSS-SHA2_10_256", 1, 201},
    {kKeys, "XMSSMT-SHA2_20/2_256", 1, 201},
    {kKeys, "XMSSMT-SHA2_20/2_256", 1, 21, "cpu"},
    {kKeys, kLmsH10, 12'000, 3},
    {kKeys, kLmsH10, 12'000, 3, "auto"},
    {kKeys, kLmsH10, 300, 3, "cpu"},
    {kKeys, "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4", 300'000, 3},
    {kKeys, "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W8", 50'000, 3},
    {kKeys, "XMSS-SHA2_10_256", 3200, 3},
    {kKeys, "XMSS-SHA2_10_256", 3200, 3, "auto"},
    {kKeys, "XMSS-SHA2_10_256", 64, 3, "cpu"},
    {kKeys, "SLH-DSA-SHA2-128s", 30'000, 3},
    {kKeys, "SLH-DSA-SHA2-128f", 200'000, 3},
    {kSignatures, "SLH-DSA-SHA2-128f", 1, 201},
    {kSignatures, "SLH-DSA-SHA2-128f", 40'000, 3},
    {kSignatures, "SLH-DSA-SHA2-128f", 1500, 3, "cpu"},
    {kSignatures, "SLH-DSA-SHA2-128s", 1, 201},
    {kSignatures, "SLH-DSA-SHA2-128s", 4000, 3},
    {kSignatures, "SLH-DSA-SHA2-128s", 100, 3, "cpu"},
    {kKeys, "XMSS-SHA2_20_256", 1, 3},
    {kKeys, "XMSS-SHA2_20_192", 1, 3},
    {kKeys, "XMSS-SHA2_20_512", 1, 1},
    {kKeys, "XMSS-SHAKE256_20_256", 1, 1},
    {kKeys, "LMS_SHA256_M24_H20/LMOTS_SHA256_N24_W4", 1, 3},
    {kKeys, "LMS_SHA256_M32_H20/LMOTS_SHA256_N32_W8", 1, 3},
    {kKeys, "LMS_SHAKE_M32_H20/LMOTS_SHAKE_N32_W4", 1, 3},
    {kKeys, "LMS_SHA256_M32_H25/LMOTS_SHA256_N32_W8", 1, 1},
};

// The kinds of leaf whose kernels have variants.
struct Contest {
  const char* params;
  bool abreast = false;
};

constexpr Contest kContests[] = {
    {"XMSS-SHA2_10_256", true}, {"XMSS-SHA2_10_256"}, {"XMSS-SHA2_10_192"}, {"XMSS-SHA2_10_512"}};

// Compressions a second of the leaves kernel, on cards that are kept full and wait for no host.
double KernelRate(const Route& route, const LeafParams& params, uint64_t keys) {
  const double start = SecondsOn(CLOCK_MONOTONIC);
  std::vector<std::future<double>> workers;
  for (const Station* card : route.Members(route.CardsAmong(route.makers))) {
    const BatchShape shape = OrDie(card->device->backend().ShapeFor(params));
    const int trees = std::cmp_less(keys, shape.keys_abreast) ? 1 : shape.keys_abreast;
    const uint32_t leaves = 2 * shape.lanes;
    const auto keep_full = [=] {
      double done = 0;
      for (; SecondsOn(CLOCK_MONOTONIC) < start + 0.3; done += leaves) {
        CHECK_OK(RunSelfTest(card->device->backend(), params, leaves, trees));
      }
      return done;
    };
    for (int i = 0; i < card->workers; ++i) {
      workers.push_back(std::async(std::launch::async, keep_full));
    }
  }
  double leaves = 0;
  for (std::future<double>& worker : workers) leaves += worker.get();
  return leaves * OtsRulesFor(params).CompressionsPerLeaf(params) /
         (SecondsOn(CLOCK_MONOTONIC) - start);
}

// Reports the median turn, and the host's CPU time for each item over all turns.
void Time(benchmark::State& state, uint64_t count, const Workload& work) {
  const auto stages_before = StageSeconds();
  const double cpu_before = SecondsOn(CLOCK_PROCESS_CPUTIME_ID);
  std::vector<double> seconds;
  double compressions = 0;
  for ([[maybe_unused]] auto turn : state) {
    const double start = SecondsOn(CLOCK_MONOTONIC);
    compressions = work();
    seconds.push_back(SecondsOn(CLOCK_MONOTONIC) - start);
    state.SetIterationTime(seconds.back());
  }
  const double median = Figure::Of(seconds).median;
  state.counters["median_ms"] = 1e3 * median;
  state.counters["items/s"] = static_cast<double>(count) / median;
  state.counters["compressions/s"] = compressions / median;
  const double to_micros = 1e6 / static_cast<double>(count * seconds.size());
  state.counters["host_us"] = (SecondsOn(CLOCK_PROCESS_CPUTIME_ID) - cpu_before) * to_micros;
  const auto stages = StageSeconds();
  for (size_t i = 0; i < stages.size(); ++i) {
    const double micros = (stages.at(i) - stages_before.at(i)) * to_micros;
    if (micros > 0) state.counters[absl::StrCat("us_", kStageNames.at(i))] = micros;
  }
}

void Measure(benchmark::State& state, Engine& engine, const Case& test) {
  Order order;
  order.params = OrDie(FindParameterSet(test.params));
  order.backend = test.backend;
  const Route route = OrDie(engine.RouteFor(order, Wait::kForAllCards));
  if (test.item == kKeys) {
    Time(state, test.count, WholeKeys(engine, order.params, test.backend, test.count));
  } else {
    const PrivateKey key = OneKey(engine, order.params);
    const std::vector<MessageDigest> digests = SomeDigests(key, test.count);
    const SigningEffort once = {.backend = test.backend, .verification = Verification::kSample};
    OrDie(SignOnEngine(engine, key, {digests.front()}, once));  // For the self-tests.
    Time(state, test.count, [&] {
      OrDie(SignOnEngine(engine, key, digests, once));
      return CompressionsPerSignature(key.params) * static_cast<double>(test.count);
    });
  }
  // The others take too little time to fill a card.
  if (order.backend != "cpu" && state.counters["median_ms"] > 20) {
    const double kernel = KernelRate(route, order.params.top().leaf, test.count);
    state.counters["kernel/s"] = kernel;
    state.counters["of_kernel"] = state.counters["compressions/s"] / kernel;
  }
  state.SetLabel(route.stations.back().device->info().description);
}

// Each variant of the leaves kernel that the engine races, on full cards.
void MeasureVariants(benchmark::State& state, Engine& engine, const Contest& contest) {
  const bool abreast = contest.abreast;
  Order order;
  order.params = OrDie(FindParameterSet(contest.params));
  order.backend = "cuda";
  const LeafParams& leaf = order.params.top().leaf;
  Route route = OrDie(engine.RouteFor(order, Wait::kForAllCards));
  route.makers = Only(0);
  const Station& card = route.stations.front();
  Backend& backend = card.device->backend();
  const uint32_t winner = abreast ? card.speed.variant_abreast : card.speed.variant;
  for ([[maybe_unused]] auto turn : state) {
    const double start = SecondsOn(CLOCK_MONOTONIC);
    for (uint32_t variant = 0; variant < backend.CountVariants(leaf, abreast); ++variant) {
      backend.UseVariant(leaf, abreast, variant);
      state.counters[absl::StrCat("variant_", variant, "/s")] =
          KernelRate(route, leaf, abreast ? card.speed.shape.keys_abreast : 1);
    }
    state.SetIterationTime(SecondsOn(CLOCK_MONOTONIC) - start);
  }
  backend.UseVariant(leaf, abreast, winner);
  state.counters["winner"] = winner;
  state.SetLabel(card.device->info().description);
}

// Prints why, for each card that is not in use.
bool AllCardsWork(Engine& engine) {
  bool all = true;
  for (const Device* device : engine.TestedDevices(std::chrono::minutes(2))) {
    if (device->info().backend != "cuda" || device->availability().ok()) continue;
    std::cerr << device->info().name << ": " << device->availability().message() << '\n';
    all = false;
  }
  return all;
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  using namespace keygrove;  // NOLINT(google-build-using-namespace)
  benchmark::Initialize(&argc, argv);
  benchmark::AddCustomContext("cpu", CpuModelName());
  StartTimingStages();
  Engine engine({});
  if (!AllCardsWork(engine)) return 1;
  for (const Case& test : kCases) {
    Register(absl::StrCat(test.backend, test.item == kKeys ? "/keys/" : "/signatures/", test.params,
                          "/", test.count),
             test.turns, [&](benchmark::State& state) { Measure(state, engine, test); });
  }
  for (const Contest& contest : kContests) {
    Register(absl::StrCat("variants/", contest.params, contest.abreast ? "/abreast" : ""), 1,
             [&](benchmark::State& state) { MeasureVariants(state, engine, contest); });
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return AllCardsWork(engine) ? 0 : 1;
}
