#include "service/outlook.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "service/access/judge.h"

namespace keygrove {
namespace {

// A caller that renews itself does so with two thirds of its term left, so it never counts.
bool EndsSoon(const SeenCertificate& certificate, const Grant& grant) {
  const absl::Duration day = absl::Hours(24);
  const absl::Duration term = grant.renew_days > 0 ? day * static_cast<int64_t>(grant.renew_days)
                                                   : certificate.expiry - certificate.start;
  const absl::Duration left = certificate.expiry - absl::Now();
  return left > absl::ZeroDuration() && left < std::min(30 * day, term / 4);
}

// A limit of zero is no surprise to whoever has set it.
void Raise(double& largest, double used, double limit) {
  if (limit > 0) largest = std::max(largest, used / limit);
}

absl::Status LookAtFleets(const Policy& policy, Registry& registry, Outlook& outlook) {
  for (const auto& [fleet, rules] : policy.fleets) {
    if (rules.max_devices == UINT64_MAX) continue;
    KG_ASSIGN_OR_RETURN(const Standing standing, registry.Find({fleet, "", ""}));
    Raise(outlook.fleet_used[fleet], static_cast<double>(standing.devices_of_fleet),
          static_cast<double>(rules.max_devices));
  }
  for (const auto& [caller, grant] : policy.callers) {
    for (const auto& [fleet, limit] : grant.station) {
      if (limit == UINT64_MAX) continue;
      KG_ASSIGN_OR_RETURN(const Standing standing, registry.Find({fleet, "", caller}));
      Raise(outlook.station_used[fleet], static_cast<double>(standing.takes_of_station),
            static_cast<double>(limit));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Outlook> LookAhead(const AccessRules& rules, const SeenByCaller& seen,
                                  const UsageByCaller& usage, Registry& registry) {
  Outlook outlook;
  const Judge judge(rules);
  for (const auto& [caller, grant] : rules.policy->callers) {
    if (const auto used = usage.find(caller); used != usage.end()) {
      Raise(outlook.quota_used, used->second.compressions, grant.compressions_per_day);
    }
    const auto last = seen.find(caller);
    if (last == seen.end() || !EndsSoon(last->second, grant)) continue;
    // No one waits for a revoked caller to renew.
    const absl::Status verdict = judge.GrantFor({caller, last->second.chain, "Renew", {}}).status();
    if (!IsLostRight(verdict)) ++outlook.callers_expiring;
  }
  if (registry.fault().ok()) KG_RETURN_IF_ERROR(LookAtFleets(*rules.policy, registry, outlook));
  return outlook;
}

}  // namespace keygrove
