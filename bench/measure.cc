#include "bench/measure.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "schemes/plain_hash.h"

namespace keygrove {
namespace {

struct Timed {
  double rate;
  double seconds;
};

Timed Time(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  const double units = work();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return {units / time.count(), time.count()};
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace

void MeasureAgainst(benchmark::State& state, const std::string& unit, const Work& work,
                    const std::string& ratio_name, const Work& baseline) {
  std::vector<double> rates;
  std::vector<double> ratios;
  double before = Time(baseline).rate;
  for ([[maybe_unused]] auto turn : state) {
    const Timed timed = Time(work);
    const double after = Time(baseline).rate;
    state.SetIterationTime(timed.seconds);
    rates.push_back(timed.rate);
    ratios.push_back(2 * timed.rate / (before + after));
    before = after;
  }
  state.counters[unit + "/s"] = Median(rates);
  state.counters[ratio_name] = Median(ratios);
}

void Register(const std::string& name, int turns,
              const std::function<void(benchmark::State&)>& body) {
  benchmark::RegisterBenchmark(name, body)
      ->Iterations(turns)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

Work OpenSslLongBuffer(HashFunction hash) {
  return [hash] {
    static const Bytes kBuffer(size_t{256} << 10, 1);
    constexpr int kRepeats = 64;
    PlainHash plain(hash, 32);
    for (int i = 0; i < kRepeats; ++i) benchmark::DoNotOptimize(plain.Of({kBuffer}));
    return kRepeats * BlocksFor(hash, static_cast<int>(kBuffer.size()));
  };
}

Work WholeKeys(Engine& engine, const ParameterSet& params, const std::string& backend,
               uint64_t count) {
  return [=, &engine] {
    Order order;
    order.params = params;
    order.backend = backend;
    order.count = count;
    const std::unique_ptr<Generation> generation = OrDie(engine.Start(std::move(order)));
    for (uint64_t ready = 0; ready < count; generation->Release(ready)) {
      const Progress progress = generation->Await(ready, absl::Seconds(1));
      CHECK_OK(progress.status);
      ready = progress.keys_ready;
    }
    return static_cast<double>(count * CompressionsPerTree(params.tree));
  };
}

}  // namespace keygrove
