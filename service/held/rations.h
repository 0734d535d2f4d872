// Holds each caller to the rate and the total that the policy gives it for a key.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <mutex>

#include "service/access/policy.h"
#include "service/held/logbook.h"

namespace keygrove {

// Thread-safe.
class Rations {
 public:
  using Time = std::chrono::steady_clock::time_point;

  explicit Rations(Logbook& logbook) : logbook_(logbook) {}

  // Counts one more signature, or fails with ResourceExhausted.
  absl::Status Draw(const Account& account, const Allowance& allowance, Time now);
  // For one that was drawn at that time, and then not made.
  void GiveBack(const Account& account, Time drawn);

 private:
  struct Drawn {
    uint64_t total = 0;
    // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
    std::deque<Time> in_last_minute = {};  // Empty without a limit.
  };

  Logbook& logbook_;
  std::mutex mutex_;
  std::map<Account, Drawn> accounts_;
};

}  // namespace keygrove
