#include "bench/cards/modelled_card.h"

#include <sys/prctl.h>

#include <numeric>
#include <thread>

#include "bench/cards/host_part.h"
#include "engine/devices/self_test.h"
#include "kernels/cuda/cards.h"
#include "tests/simulated_card/runtime/machine.h"

namespace keygrove {
namespace {

using ModelClock = std::chrono::steady_clock;

// The thread sleeps, so that a small machine has its core for the checks, as a large one would.
void WaitUntil(ModelClock::time_point end) {
  constexpr std::chrono::microseconds kTimeToWake(60);
  prctl(PR_SET_TIMERSLACK, 1);
  std::this_thread::sleep_until(end - kTimeToWake);
  while (ModelClock::now() < end) {
  }
}

}  // namespace

TimedCard::TimedCard(int multiprocessors) {
  simulated::Settings settings;
  settings.multiprocessors = multiprocessors;
  settings.counts_cycles = true;
  simulated::Machine::Restart(settings);
  constexpr std::chrono::hours kInterpreting(1);
  backend_ = OrDie(
      std::move(OfferCards("cuda", OpenCudaDriver(), {kInterpreting, kInterpreting, kInterpreting})
                    .front()
                    .backend));
}

std::vector<double> TimedCard::TakeSeconds() {
  constexpr double kCyclesPerSecond = 1.98e9;
  std::vector<double> seconds;
  for (const uint64_t cycles : simulated::Machine::Get().CardNumbered(0)->TakeCycles()) {
    seconds.push_back(static_cast<double>(cycles) / kCyclesPerSecond);
  }
  return seconds;
}

absl::StatusOr<BatchShape> ModelledCard::ShapeFor(const LeafParams& params) {
  return card_.backend().ShapeFor(params);
}

SubtreeResult ModelledCard::LookUp(const SubtreeJob& job) {
  NodeMap& nodes = trees_[std::string(reinterpret_cast<const char*>(job.tree), sizeof(*job.tree))];
  if (!nodes.contains(job.root)) PlainSubtree(*job.spec, job.root, &nodes);
  SubtreeResult result = {nodes.at(job.root), {}};
  for (const NodeId id : job.wanted) result.wanted.push_back(nodes.at(id));
  return result;
}

const ModelledCard::Cost& ModelledCard::CostOf(const LeafParams& params,
                                               absl::Span<const SubtreeJob> jobs) {
  // An assumption, for each launch, the two copies, the wiping and the event.
  constexpr double kSecondsForEachCall = 5e-6;
  constexpr size_t kOtherCalls = 4;
  std::vector<uint32_t> heights;
  for (const SubtreeJob& job : jobs) heights.push_back(job.root.level);
  const auto [entry, is_new] = by_heights_.try_emplace(std::move(heights));
  Cost& cost = entry->second;
  if (!is_new) return cost;
  const std::vector<SubtreeResult> results = OrDie(card_.backend().Compute(params, jobs));
  for (size_t i = 0; i < jobs.size(); ++i) CHECK(results[i].root == LookUp(jobs[i]).root);
  cost.launches = TimedCard::TakeSeconds();
  cost.seconds = std::accumulate(cost.launches.begin(), cost.launches.end(), 0.0) +
                 kSecondsForEachCall * static_cast<double>(cost.launches.size() + kOtherCalls);
  return cost;
}

absl::StatusOr<std::vector<SubtreeResult>> ModelledCard::Compute(
    const LeafParams& params, absl::Span<const SubtreeJob> jobs) {
  const std::scoped_lock lock(mutex_);
  std::vector<SubtreeResult> results = DoHostPart(params, jobs, OrDie(ShapeFor(params)));
  const bool is_self_test = jobs.front().spec->params == SelfTestTree(params).params;
  const double seconds = is_self_test ? 0 : costs_.emplace_back(CostOf(params, jobs)).seconds;
  const auto end = ModelClock::now() + std::chrono::nanoseconds(std::llround(seconds * 1e9));
  std::ranges::transform(jobs, results.begin(), [&](const SubtreeJob& job) { return LookUp(job); });
  WaitUntil(end);
  return results;
}

std::vector<ModelledCard::Cost> ModelledCard::TakeCosts() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(costs_, {});
}

}  // namespace keygrove
