// Works out what is about to run out: callers' certificates, their quotas, and fleets' devices.
#pragma once

#include "absl/status/statusor.h"
#include "service/access/access_files.h"
#include "service/access/callers_seen.h"
#include "service/metrics.h"
#include "service/operations/store.h"
#include "service/stations/registry.h"

namespace keygrove {

absl::StatusOr<Outlook> LookAhead(const AccessRules& rules, const SeenByCaller& seen,
                                  const UsageByCaller& usage, Registry& registry);

}  // namespace keygrove
