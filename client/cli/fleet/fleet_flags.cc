#include "client/cli/fleet/fleet_flags.h"

#include "base/status_macros.h"
#include "client/cli/output.h"
#include "client/remote/linked_key.h"
#include "fleet/devices/refusal.h"
#include "service/access/claim.h"

namespace keygrove {

void FleetFlags::Add(Command& command) {
  command.Add("dir", folder, "The fleet's folder");
  command.Add("--fleet", name, "Instead: the fleet's name on a server");
  service.AddServer(command);
}

absl::StatusOr<std::unique_ptr<FleetClient>> FleetFlags::Connect() const {
  if (folder.empty() == name.empty()) {
    return absl::InvalidArgumentError("name either the fleet's folder, or a server's with --fleet");
  }
  if (!folder.empty()) {
    if (service.server == DefaultServer()) return nullptr;
    return absl::InvalidArgumentError("--server goes with --fleet, not with a folder");
  }
  if (!service.server.has_value()) {
    return absl::InvalidArgumentError("name the fleet's server with --server");
  }
  KG_RETURN_IF_ERROR(CheckFleetName(name));
  KG_RETURN_IF_ERROR(service.AwaitServer());
  FleetAddress address = {*service.server, IdentityOrDefault(service.identity.value_or("")), name};
  if (service.wait_seconds != ServiceFlags::kWaitNotGiven) address.patience = service.patience();
  address.has_distinct_ids = distinct_ids;
  return FleetClient::Connect(std::move(address));
}

absl::Status ReportRefusal(const std::string& device_id, const absl::Status& status, bool json) {
  if (status.ok() || !json) return status;
  std::string why = ReasonOf(status);
  if (why.empty() && IsLostRight(status)) why = "not_permitted";
  if (why.empty()) why = absl::IsUnavailable(status) ? "unavailable" : "other";
  PrintJson(
      {{"device_id", device_id}, {"reason", why}, {"message", std::string(status.message())}});
  return status;
}

}  // namespace keygrove
