#include "bench/measure.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "engine/benchmark.h"
#include "engine/plans/key_layout.h"
#include "schemes/core/plain_hash.h"

namespace keygrove {
namespace {

struct Timed {
  double rate;
  double seconds;
};

Timed Time(const Workload& work, clockid_t clock) {
  const double start = SecondsOn(clock);
  const double units = work();
  const double seconds = SecondsOn(clock) - start;
  return {units / seconds, seconds};
}

}  // namespace

void MeasureAgainst(benchmark::State& state, const std::string& unit, const Workload& work,
                    const std::string& ratio_name, const Workload& baseline, clockid_t clock) {
  std::vector<double> rates;
  std::vector<double> ratios;
  double before = Time(baseline, clock).rate;
  double best_baseline = before;
  for ([[maybe_unused]] auto turn : state) {
    const Timed timed = Time(work, clock);
    const double after = Time(baseline, clock).rate;
    state.SetIterationTime(timed.seconds);
    rates.push_back(timed.rate);
    ratios.push_back(2 * timed.rate / (before + after));
    best_baseline = std::max(best_baseline, after);
    before = after;
  }
  state.counters[unit + "/s"] = Figure::Of(rates).median;
  state.counters[ratio_name] = Figure::Of(ratios).median;
  // Other load on the host slows the two sides unequally. It weighs least on their best turns.
  state.counters[ratio_name + "_best"] = Figure::Of(rates).highest / best_baseline;
}

void Register(const std::string& name, int turns,
              const std::function<void(benchmark::State&)>& body) {
  benchmark::RegisterBenchmark(name, body)
      ->Iterations(turns)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

Workload OpenSslLongBuffer(HashFunction hash) {
  return [hash] {
    static const Bytes kBuffer(size_t{256} << 10, 1);
    constexpr int kRepeats = 64;
    PlainHash plain(hash, 32);
    for (int i = 0; i < kRepeats; ++i) benchmark::DoNotOptimize(plain.Of({kBuffer}));
    return kRepeats * BlocksFor(hash, static_cast<int>(kBuffer.size()));
  };
}

Workload WholeKeys(Engine& engine, const ParameterSet& params, const std::string& backend,
                   uint64_t count) {
  return [=, &engine] {
    Order order;
    order.params = params;
    order.backend = backend;
    order.count = count;
    const double compressions = CompressionsOf(order);
    CHECK_OK(MakeAndDrop(engine, std::move(order), [] { return false; }));
    return compressions;
  };
}

Workload BareChains(Backend& backend, const LeafParams& params) {
  return [&backend, params] {
    const auto start = std::chrono::steady_clock::now();
    double total_rate = 0;
    constexpr int kRuns = 8;
    for (int run = 0; run < kRuns; ++run) total_rate += OrDie(backend.MeasureCeiling(params));
    return total_rate / kRuns *
           std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
}

std::vector<MessageDigest> SomeDigests(const PrivateKey& key, size_t count) {
  std::vector<MessageDigest> digests(count);
  for (MessageDigest& digest : digests) {
    const SecretBytes addrnd = OrDie(SecretBytes::Random(key.params.top().leaf.n));
    digest =
        OrDie(DigestToSign(key.params, key.seeds, key.public_key, addrnd.Reveal(), MessageIn({})));
  }
  return digests;
}

double CompressionsPerSignature(const ParameterSet& params) {
  const uint64_t layer = CompressionsPerTree(params.top());
  const uint64_t top = layer >> (params.top().height - params.stateless->kept_level);
  return static_cast<double>(top + (params.levels.size() - 1) * layer +
                             params.stateless->fors_trees *
                                 CompressionsPerTree(params.stateless->fors));
}

PrivateKey OneKey(Engine& engine, const ParameterSet& params, Verification verification) {
  Order order;
  order.params = params;
  order.verification = verification;
  return std::move(OrDie(TakeFirstKey(*OrDie(engine.Start(std::move(order))))).sectors.front());
}

}  // namespace keygrove
