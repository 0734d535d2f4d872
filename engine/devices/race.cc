#include "engine/devices/race.h"

#include <utility>

namespace keygrove {
namespace {

// A loser's speed counts this much higher for each second that it waits, so it gets another turn,
// and a close one gets it sooner. With batches of 20 ms each loser costs at most 0.5% of the time.
constexpr double kBonusPerSecond = 0.25;

// A shorter batch shows mostly its overhead.
constexpr double kShortestSampleSeconds = 0.002;

}  // namespace

size_t Race::Pick(const Route& route, StationSet set) {
  const std::scoped_lock lock(mutex_);
  std::pair<double, const Station*> best = {-1, nullptr};
  for (const Station* station : route.Members(set)) {
    const Entrant& entrant =
        entrants_.try_emplace(station->device, station->speed.leaves_per_second).first->second;
    const double promise = entrant.leaves_per_second * (1 + kBonusPerSecond * entrant.seconds_idle);
    if (promise > best.first) best = {promise, station};
  }
  // Now and not with the result, or all threads would give it the same turn.
  entrants_[best.second->device].seconds_idle = 0;
  return best.second - route.stations.data();
}

void Race::Record(const Station& station, uint64_t leaves, double cpu_seconds) {
  if (cpu_seconds < kShortestSampleSeconds) return;
  // Idle lanes take as long as busy ones.
  const uint64_t lanes = station.speed.shape.lanes;
  const uint64_t filled = (leaves + lanes - 1) / lanes * lanes;
  const std::scoped_lock lock(mutex_);
  for (auto& [other, entrant] : entrants_) entrant.seconds_idle += cpu_seconds;
  entrants_[station.device] = {static_cast<double>(filled) / cpu_seconds};
}

}  // namespace keygrove
