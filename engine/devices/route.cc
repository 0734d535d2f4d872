#include "engine/devices/route.h"

namespace keygrove {

void Route::LimitCpuThreads(int most) {
  cpu_threads = std::min(cpu_threads, most);
  for (Station& station : stations) {
    if (!station.is_card()) station.workers = cpu_threads;
  }
}

void Route::AddMaker(const Station& station) {
  makers |= Only(stations.size());
  stations.push_back(station);
}

StationSet Route::CardsAmong(StationSet set) const {
  return Filter(set, [](const Station& station) { return station.is_card(); });
}

std::vector<const Station*> Route::Members(StationSet set) const {
  std::vector<const Station*> members;
  for (size_t i = 0; i < stations.size(); ++i) {
    if ((set & Only(i)) != 0) members.push_back(&stations[i]);
  }
  return members;
}

StationSet Route::Healthy(StationSet set) const {
  return Filter(set, [](const Station& station) { return station.device->health().ok(); });
}

double Route::LeavesPerSecond(StationSet set) const {
  // The CPU's back ends share its threads, so they do not add up.
  double cpu = 0;
  double cards = 0;
  for (const Station* station : Members(set)) {
    if (station->device->info().is_cpu) {
      cpu = std::max(cpu, station->leaves_per_second());
    } else {
      cards += station->leaves_per_second();
    }
  }
  return cpu + cards;
}

StationSet Route::SecondOpinion(StationSet first_pass, double total_leaves) const {
  constexpr double kAffordableSlowdown = 1.2;
  constexpr double kAffordableSeconds = 1;
  // The CPU's other back ends are slower, and no other hardware.
  const bool used_cpu = CardsAmong(first_pass) != first_pass;
  const StationSet others = Healthy(used_cpu ? CardsAmong(~first_pass) : ~first_pass);
  const double rate = LeavesPerSecond(others);
  const bool affordable = rate * kAffordableSlowdown >= LeavesPerSecond(first_pass) ||
                          rate * kAffordableSeconds >= total_leaves;
  return affordable ? others : Healthy(makers);
}

}  // namespace keygrove
