// keygrove params, devices and operations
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
  bool json = false;
};

absl::Status RunParams(const ListingOptions& options) {
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, options.service.Connect());
  KG_ASSIGN_OR_RETURN(const v1::ListParameterSetsResponse list, client->ListParameterSets());
  std::vector<Record> records;
  for (const v1::ParameterSet& set : list.parameter_sets()) {
    Record& record = records.emplace_back(Record{
        {"name", set.name()},
        {"hash", set.hash()},
        {"signatures", set.signatures()},
        {"public_key_bytes", uint64_t{set.public_key_bytes()}},
        {"signature_bytes", uint64_t{set.signature_bytes()}},
    });
    if (options.json) {
      record.insert(record.end(), {{"scheme", set.scheme()},
                                   {"n", uint64_t{set.n()}},
                                   {"height", uint64_t{set.height()}},
                                   {"levels", uint64_t{set.levels()}},
                                   {"compressions", set.compressions()}});
    }
  }
  PrintRecords(records, options.json);
  return absl::OkStatus();
}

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

Record Describe(const v1::Operation& operation) {
  const std::string state(
      absl::StripPrefix(v1::Operation::State_Name(operation.state()), "STATE_"));
  return {{"id", operation.id()},
          {"submitted", absl::FormatTime("%Y-%m-%dT%H:%M:%SZ",
                                         absl::FromUnixSeconds(operation.submit_time().seconds()),
                                         absl::UTCTimeZone())},
          {"state", absl::AsciiStrToLower(state)},
          {"keys", operation.progress().keys_total()},
          {"ready", operation.progress().keys_ready()},
          {"acknowledged", operation.progress().keys_acknowledged()},
          {"params", operation.params()},
          {"error", operation.error_message()}};
}

absl::Status RunOperations(const ListingOptions& options) {
  if (!options.service.server.has_value())
    return absl::InvalidArgumentError("--server is required");
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, options.service.Connect());
  std::vector<Record> records;
  if (!options.operation.empty()) {
    KG_ASSIGN_OR_RETURN(const v1::Operation cancelled, client->Cancel(options.operation));
    PrintRecord(Describe(cancelled), options.json);
    return absl::OkStatus();
  }
  v1::ListOperationsResponse page;
  do {
    KG_ASSIGN_OR_RETURN(page, client->ListOperations(page.next_page_token()));
    std::ranges::transform(page.operations(), std::back_inserter(records), Describe);
  } while (!page.next_page_token().empty());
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
  AddList(line.AddCommand("params", "List the parameter sets", "params --json"), &RunParams);
  AddList(line.AddCommand("devices", "List the back ends", "devices"), &RunDevices);
  Command operations = line.AddCommand("operations", "List this caller's operations on a server",
                                       "operations --server localhost:7443 --identity alice");
  operations.Add("--cancel", AddList(operations, &RunOperations).operation,
                 "Stop this one, and destroy its keys");
}

}  // namespace keygrove
