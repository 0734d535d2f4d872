// The devices that serve one order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/devices/device.h"

namespace keygrove {

class CardPool;
class Race;

// Batches are short, which gives progress, prompt cancellation and fairness between orders.
inline constexpr double kBatchSeconds = 0.02;

// A device that has passed its self-test for the order's parameters.
struct Station {
  Device* device = nullptr;
  Speed speed;
  int workers = 1;  // The device's, or fewer if the order says so.

  bool is_card() const { return !device->info().is_cpu; }
  double leaves_per_second() const { return speed.leaves_per_second * workers; }

  double SecondsFor(double leaves, int busy_workers) const {
    return std::max(speed.latency_seconds, leaves / (speed.leaves_per_second * busy_workers));
  }

  uint64_t BatchLeaves() const {
    const uint64_t lanes = speed.shape.lanes;
    const auto leaves = static_cast<uint64_t>(speed.leaves_per_second * kBatchSeconds);
    return std::clamp<uint64_t>(leaves / lanes, 1, speed.shape.max_leaves / lanes) * lanes;
  }
};

// Bit i stands for Route::stations[i].
using StationSet = uint64_t;

constexpr StationSet Only(size_t station) { return StationSet{1} << station; }

struct Route {
  std::vector<Station> stations;
  int cpu_threads = 0;
  StationSet makers = 0;  // They make the keys; any others only give a second opinion.

  // CPU back ends, the maker among them. Whichever leads the race takes that maker's batches.
  StationSet rivals = 0;
  Race* race = nullptr;

  // Cards that wake later join the makers. Null if none may.
  CardPool* cards = nullptr;
  bool cards_are_waking = false;

  void LimitCpuThreads(int most);
  void AddMaker(const Station& station);
  StationSet CardsAmong(StationSet set) const;

  // The members of `set` for which `test(station)` holds.
  template <class Test>
  StationSet Filter(StationSet set, Test test) const {
    for (size_t i = 0; i < stations.size(); ++i) {
      if ((set & Only(i)) != 0 && !test(stations[i])) set &= ~Only(i);
    }
    return set & (Only(stations.size()) - 1);
  }

  std::vector<const Station*> Members(StationSet set) const;
  StationSet Healthy(StationSet set) const;
  double LeavesPerSecond(StationSet set) const;

  // Who computes the trees again for a full verification: hardware that had no part in the first
  // pass where that is affordable for `total_leaves`, else the makers.
  StationSet SecondOpinion(StationSet first_pass, double total_leaves) const;
};

}  // namespace keygrove
