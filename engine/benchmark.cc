#include "engine/benchmark.h"

#include <algorithm>
#include <future>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "engine/instruction_ceiling.h"
#include "engine/plans/key_layout.h"
#include "engine/schedule/pass.h"

namespace keygrove {
namespace {

constexpr double kTurnSeconds = 0.1;
constexpr double kLongestKeySeconds = 60;

// Fewer for slow keys, so that a case takes a second or two if it can.
int TurnsFor(double key_seconds) {
  if (key_seconds < 0.15) return 5;
  return key_seconds < 5 ? 3 : 1;
}

Order OrderOf(const BenchmarkCase& test, uint64_t count) {
  Order order;
  order.params = test.params;
  order.backend = test.backend;
  order.threads = test.threads;
  order.count = count;
  return order;
}

absl::StatusOr<double> SecondsFor(Engine& engine, const BenchmarkCase& test, uint64_t count) {
  const Clock::time_point start = Clock::now();
  KG_RETURN_IF_ERROR(MakeAndDrop(engine, OrderOf(test, count), test.cancelled));
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// All threads and cards at once, since they share caches, clocks and cores' other threads.
absl::StatusOr<double> CeilingOf(const Route& route,
                                 absl::FunctionRef<absl::StatusOr<double>(Device&)> rate_of) {
  std::vector<std::future<absl::StatusOr<double>>> loops;
  for (const Station* station : route.Members(route.makers)) {
    for (int i = 0; i < (station->device->info().is_cpu ? station->workers : 1); ++i) {
      const auto measure = [=]() -> absl::StatusOr<double> {
        std::vector<double> rates(3);
        for (double& rate : rates) {
          KG_ASSIGN_OR_RETURN(rate, rate_of(*station->device));
        }
        return std::ranges::max(rates);
      };
      try {
        loops.push_back(std::async(std::launch::async, measure));
      } catch (const std::system_error&) {
        return absl::ResourceExhaustedError("no thread can be started for the benchmark");
      }
    }
  }
  double total = 0;
  for (auto& loop : loops) {
    KG_ASSIGN_OR_RETURN(const double rate, loop.get());
    total += rate;
  }
  return total;
}

absl::StatusOr<double> InstructionCeiling(Device& /*device*/) {
  const Clock::time_point start = Clock::now();
  const double steps = RunBareVectorOperations();
  return steps / std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

Figure Figure::Of(std::vector<double> samples) {
  std::ranges::sort(samples);
  return {(samples[samples.size() / 2] + samples[(samples.size() - 1) / 2]) / 2, samples.front(),
          samples.back()};
}

absl::Status MakeAndDrop(Engine& engine, Order order, const std::function<bool()>& cancelled) {
  const uint64_t count = order.count;
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Generation> generation, engine.Start(std::move(order)));
  for (uint64_t ready = 0; ready < count; generation->Release(ready)) {
    if (cancelled()) return absl::CancelledError("the benchmark was cancelled");
    const Progress progress = generation->Await(ready, absl::Milliseconds(100));
    KG_RETURN_IF_ERROR(progress.status);
    // As a server does, since one thread cannot wipe small keys as fast as a card makes them.
    auto keys = generation->TakeKeys(ready, progress.keys_ready - ready);
    constexpr size_t kKeysInRun = 256;
    const auto drop = [&](size_t run) {
      std::ranges::fill(absl::MakeSpan(keys).subspan(run * kKeysInRun, kKeysInRun), nullptr);
      return absl::OkStatus();
    };
    KG_RETURN_IF_ERROR(ParallelFor(Stage::kSeal, keys.size() / kKeysInRun, drop));
    ready = progress.keys_ready;
  }
  return absl::OkStatus();
}

absl::StatusOr<BenchmarkResult> RunBenchmark(Engine& engine, const BenchmarkCase& test) {
  const Order one = OrderOf(test, 1);
  KG_ASSIGN_OR_RETURN(const Route route, engine.RouteFor(one, Wait::kForAllCards));
  KG_ASSIGN_OR_RETURN(const Estimate estimate, engine.EstimateFor(one));
  if (estimate.duration > absl::Seconds(kLongestKeySeconds)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "one ", test.params.name, " key takes over a minute on ", test.backend,
        "; a shorter tree with the same hash and W has the same rate of compressions"));
  }
  const KeyLayout layout(one);
  const LeafParams& leaf = layout.leaf_kinds().front();
  KG_ASSIGN_OR_RETURN(const double warm_up, SecondsFor(engine, test, 1));
  auto count = static_cast<uint64_t>(
      std::max(1.0, kTurnSeconds * route.LeavesPerSecond(route.makers) / layout.work()));
  const BatchShape shape = route.Members(route.makers).front()->speed.shape;
  if (warm_up < 1 && shape.keys_abreast > 1) {
    count = (count + shape.keys_abreast - 1) / shape.keys_abreast * shape.keys_abreast;
  }

  std::vector<double> latencies;
  std::vector<double> rates;
  std::vector<double> ceilings;
  std::vector<double> shares;
  std::vector<double> instruction_shares;
  const bool counts_instructions =
      std::ranges::all_of(route.Members(route.makers), [&](const Station* station) {
        return HasInstructionCeiling(station->device->info().backend, leaf);
      });
  for (int turn = 0; turn < TurnsFor(warm_up); ++turn) {
    KG_ASSIGN_OR_RETURN(const double latency, SecondsFor(engine, test, 1));
    KG_ASSIGN_OR_RETURN(const double seconds,
                        count == 1 ? latency : SecondsFor(engine, test, count));
    KG_ASSIGN_OR_RETURN(const double ceiling, CeilingOf(route, [&](Device& device) {
                          return device.backend().MeasureCeiling(leaf);
                        }));
    latencies.push_back(latency);
    rates.push_back(static_cast<double>(count) / seconds);
    ceilings.push_back(ceiling);
    shares.push_back(rates.back() * CompressionsOf(one) / ceiling);
    if (!counts_instructions) continue;
    KG_ASSIGN_OR_RETURN(const double most, CeilingOf(route, &InstructionCeiling));
    instruction_shares.push_back(rates.back() * CompressionsOf(one) / most);
  }
  BenchmarkResult result = {{}, route.cpu_threads, Figure::Of(rates), Figure::Of(latencies)};
  for (const Station* station : route.Members(route.makers))
    result.devices.push_back(station->device);
  result.compressions_per_second = result.keys_per_second.median * CompressionsOf(one);
  result.ceiling_per_second = Figure::Of(ceilings).median;
  result.share_of_ceiling = Figure::Of(shares).median;
  if (counts_instructions)
    result.share_of_instruction_ceiling = Figure::Of(instruction_shares).median;
  return result;
}

}  // namespace keygrove
