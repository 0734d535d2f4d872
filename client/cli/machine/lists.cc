// keygrove devices, operations and quotas
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/output.h"

namespace keygrove {
namespace {

struct ListingOptions {
  ServiceFlags service;
  std::string operation;
  bool all_callers = false;
  bool json = false;
};

absl::Status RunDevices(const ListingOptions& options) {
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, options.service.Connect());
  KG_ASSIGN_OR_RETURN(const v1::ListDevicesResponse list, client->ListDevices());
  std::vector<Record> records;
  for (const v1::Device& device : list.devices()) {
    if (options.json) {
      records.push_back({{"backend", device.backend()},
                         {"available", device.available()},
                         {"name", device.name()},
                         {"description", device.description()},
                         {"threads", uint64_t{device.threads()}},
                         {"reason", device.reason()}});
    } else {
      std::string details = device.description();
      if (device.threads() > 0) details += ", " + Counted(device.threads(), "thread");
      records.push_back({{"device", device.name()},
                         {"available", device.available()},
                         {"details", device.available() ? details : device.reason()}});
    }
  }
  PrintRecords(records, options.json);
  return absl::OkStatus();
}

Record Describe(const v1::Operation& operation, bool with_caller) {
  const std::string state(
      absl::StripPrefix(v1::Operation::State_Name(operation.state()), "STATE_"));
  Record record = {
      {"id", operation.id()},
      {"submitted", Timestamp(absl::FromUnixSeconds(operation.submit_time().seconds()))},
      {"state", absl::AsciiStrToLower(state)},
      {"keys", operation.progress().keys_total()},
      {"ready", operation.progress().keys_ready()},
      {"acknowledged", operation.progress().keys_acknowledged()},
      {"params", operation.params()},
      {"error", operation.error_message()}};
  if (with_caller) record.emplace(record.begin() + 1, "caller", operation.caller());
  return record;
}

absl::StatusOr<std::unique_ptr<Client>> ConnectToServer(const ListingOptions& options) {
  if (options.service.server.has_value()) return options.service.Connect();
  return absl::InvalidArgumentError("--server is required");
}

absl::Status RunOperations(const ListingOptions& options) {
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, ConnectToServer(options));
  const bool with_caller = options.all_callers || options.json;
  std::vector<Record> records;
  if (!options.operation.empty()) {
    KG_ASSIGN_OR_RETURN(const v1::Operation cancelled, client->Cancel(options.operation));
    PrintRecord(Describe(cancelled, with_caller), options.json);
    return absl::OkStatus();
  }
  v1::ListOperationsResponse page;
  do {
    KG_ASSIGN_OR_RETURN(page, options.all_callers
                                  ? client->ListAllOperations(page.next_page_token())
                                  : client->ListOperations(page.next_page_token()));
    for (const v1::Operation& operation : page.operations()) {
      records.push_back(Describe(operation, with_caller));
    }
  } while (!page.next_page_token().empty());
  PrintRecords(records, options.json);
  return absl::OkStatus();
}

absl::Status RunQuotas(const ListingOptions& options) {
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, ConnectToServer(options));
  KG_ASSIGN_OR_RETURN(const v1::ListQuotasResponse list, client->ListQuotas());
  std::vector<Record> records;
  for (const v1::Quota& quota : list.quotas()) {
    records.push_back({{"caller", quota.caller()},
                       {"compressions_spent", quota.compressions_spent()},
                       {"compressions_per_day", quota.compressions_per_day()},
                       {"operations", quota.operations()},
                       {"max_operations", quota.max_operations()},
                       {"in_policy", quota.in_policy()}});
  }
  PrintRecords(records, options.json);
  return absl::OkStatus();
}

ListingOptions& AddList(Command command, absl::Status (*run)(const ListingOptions&)) {
  auto& options = command.Keep<ListingOptions>();
  options.service.AddServer(command);
  AddJsonFlag(command, options.json);
  command.Runs([&options, run] { return run(options); });
  return options;
}

}  // namespace

void AddListCommands(CommandLine& line) {
  AddList(line.AddCommand("devices", "List the back ends", "devices"), &RunDevices);
  Command operations = line.AddCommand("operations", "List this caller's operations on a server",
                                       "operations --server localhost:7443 --identity alice");
  ListingOptions& options = AddList(operations, &RunOperations);
  operations.Add("--cancel", options.operation, "Stop this one, and destroy its keys");
  operations.Switch("--all", options.all_callers, "List every caller's; needs admin = true");
  AddList(line.AddCommand("quotas", "List each caller's use of its quotas; needs admin = true",
                          "quotas --server localhost:7443 --identity operator"),
          &RunQuotas);
}

}  // namespace keygrove
