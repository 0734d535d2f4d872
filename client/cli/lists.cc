// keygrove params, keygrove devices
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/output.h"
#include "schemes/status_macros.h"

namespace keygrove {

absl::Status RunParams(const CommonOptions& common) {
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, Connect(common));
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
    if (common.json) {
      record.insert(record.end(), {{"scheme", set.scheme()},
                                   {"n", uint64_t{set.n()}},
                                   {"height", uint64_t{set.height()}},
                                   {"compressions", set.compressions()}});
    }
  }
  PrintRecords(records, common.json);
  return absl::OkStatus();
}

absl::Status RunDevices(const CommonOptions& common) {
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, Connect(common));
  KG_ASSIGN_OR_RETURN(const v1::ListDevicesResponse list, client->ListDevices());
  std::vector<Record> records;
  for (const v1::Device& device : list.devices()) {
    if (common.json) {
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
  PrintRecords(records, common.json);
  return absl::OkStatus();
}

}  // namespace keygrove
