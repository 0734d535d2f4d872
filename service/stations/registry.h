// Which device has which key. The audit log is the record, and a database is its index: each change
// goes to the log first, and a database that is behind catches up from there.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/json_line.h"
#include "keygrove/v1/fleet_service.pb.h"
#include "service/layout.h"
#include "service/operations/database.h"

namespace keygrove {

struct RegisteredKey {
  v1::DeviceRecord record;
  std::string key_sha256;
  std::string fingerprint;

  bool is_current() const { return record.retire_time().empty(); }
};

// Whom a call is about.
struct Seat {
  std::string fleet;
  std::string device_id;
  std::string station;
};

// What is on record about a Seat.
struct Standing {
  std::optional<RegisteredKey> last;
  uint64_t devices_of_fleet = 0;
  uint64_t takes_of_station = 0;

  uint32_t next_generation() const { return last.has_value() ? last->record.generation() + 1 : 0; }
};

// Thread-safe.
class Registry {
 public:
  // `log_end` is the number of the audit log's last record. If that log lacks changes that the
  // database lacks too, the registry opens, but each call fails with its `fault`.
  static absl::StatusOr<std::unique_ptr<Registry>> Open(const StateFolder& state, uint64_t log_end);

  const absl::Status& fault() const { return fault_; }

  absl::StatusOr<Standing> Find(const Seat& seat);
  // Another device on record, whose id a spreadsheet could have turned into this one's.
  absl::StatusOr<std::optional<std::string>> FindOriginal(const Seat& seat);

  // `decide` gives the device's last key as it is to be. Unless that is as it was, `log` must then
  // write an audit record with these fields, and with the seat's fleet and device.
  absl::StatusOr<v1::DeviceRecord> Change(
      const Seat& seat, const std::function<absl::StatusOr<RegisteredKey>(const Standing&)>& decide,
      const std::function<absl::Status(const Record&)>& log);

  // All the keys of the next devices after that id. None at the end.
  absl::StatusOr<v1::ExportResponse> PageAfter(const std::string& fleet, const std::string& id);

  absl::Status CopyTo(const std::string& path);

 private:
  struct Entry {
    std::string fleet;
    RegisteredKey key;
  };

  explicit Registry(Database database) : database_(std::move(database)) {}

  absl::Status CatchUp(const StateFolder& state, uint64_t log_end);
  absl::Status Settle();
  absl::Status Store(const Entry& entry);
  absl::Status StoreForms(std::string_view fleet, std::string_view device_id);
  absl::Status StoreMissingForms();
  absl::StatusOr<Standing> Read(const Seat& seat);

  std::mutex mutex_;
  Database database_;
  absl::Status fault_;
  uint64_t changes_ = 0;
  std::optional<Entry> unstored_;  // The log has it, but the database could not be written.
};

}  // namespace keygrove
