// The server's Prometheus metrics. No label holds text that a caller chose, but for the plain names
// of held keys and fleets.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace keygrove {

struct HeldStock {
  double remaining = 0;
  double capacity = 0;
  bool signs = false;
};

// What is about to run out. Each share is of a limit in the policy, and the largest among callers.
struct Outlook {
  double callers_expiring = 0;
  double quota_used = 0;
  std::map<std::string, double> fleet_used;
  std::map<std::string, double> station_used;  // By the fleet.
};

struct Gauges {
  bool ready = false;
  double calls = 0;
  double operations = 0;
  double stored_bytes = 0;
  double audit_records = 0;
  absl::Time certificate_expiry;
  std::map<std::string, HeldStock> held_keys;
  Outlook outlook;
};

// Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void CountCall(std::string_view method, absl::StatusCode code, absl::Duration time);
  void CountReleasedKey(const std::string& backend);
  void CountDeviceFault(const std::string& device);
  void SetReloadOutcome(std::string_view part, bool ok);

  // Serves them at /metrics in plain HTTP, for as long as this object lives. `address` is
  // "HOST:PORT", and comes back with the port that was chosen for port 0. Call it once at most.
  absl::StatusOr<std::string> Listen(const std::string& address);

  // Sets the gauges, and returns all metrics in the text exposition format.
  std::string Render(const Gauges& gauges);

 private:
  struct Families;
  const std::unique_ptr<Families> families_;
};

}  // namespace keygrove
