// Keeps the work on the CPU back end that is fastest just now.
//
// They use different units of a core, so their order changes with what its other thread does. No
// measurement at start-up can foresee that, so each batch goes to the one whose last was fastest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "engine/devices/route.h"

namespace keygrove {

// For one kind of leaf, across all orders. Thread-safe.
class Race {
 public:
  // The member of `set`, which must have one, that takes the next batch.
  size_t Pick(const Route& route, StationSet set);

  void Record(const Station& station, uint64_t leaves, double cpu_seconds);

 private:
  struct Entrant {
    double leaves_per_second = 0;
    double seconds_idle = 0;  // Of the others' work since its last turn.
  };

  std::mutex mutex_;
  std::map<const Device*, Entrant> entrants_;
};

}  // namespace keygrove
