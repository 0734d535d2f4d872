// The keys that stations were sent, and have not confirmed. Only their public halves are here, and
// only in memory: a station whose offer is forgotten asks for another key.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "service/stations/registry.h"

namespace keygrove {

// Thread-safe.
class Offers {
 public:
  // In place of any earlier one for the seat. A station that has too many loses its oldest.
  void Add(const Seat& seat, RegisteredKey key);
  std::optional<RegisteredKey> Find(const Seat& seat);
  void Remove(const Seat& seat);

 private:
  using Queue = std::deque<RegisteredKey>;

  Queue& QueueOf(const Seat& seat) { return queues_[{seat.fleet, seat.station}]; }

  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Queue> queues_;
};

}  // namespace keygrove
