#include "service/stations/registry.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "fleet/list/spreadsheet.h"
#include "service/audit/search.h"

namespace keygrove {
namespace {

// A count's station is empty for the fleet's devices. `log_read` is an audit record up to which
// the database has every change. `forms` has the ResavedForms of each id.
constexpr const char* kRegistrySteps[] = {R"(
CREATE TABLE keys (
  fleet BLOB NOT NULL, device BLOB NOT NULL, generation INTEGER NOT NULL, record BLOB NOT NULL,
  key_sha256 BLOB NOT NULL, fingerprint BLOB NOT NULL, PRIMARY KEY (fleet, device, generation))
  WITHOUT ROWID;
CREATE TABLE counts (
  fleet BLOB NOT NULL, station BLOB NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (fleet, station))
  WITHOUT ROWID;
CREATE TABLE progress (changes INTEGER NOT NULL, log_read INTEGER NOT NULL);
INSERT INTO progress VALUES (0, 0);
PRAGMA user_version = 1;
)",
                                          R"(
CREATE TABLE forms (
  fleet BLOB NOT NULL, form BLOB NOT NULL, device BLOB NOT NULL, PRIMARY KEY (fleet, form, device))
  WITHOUT ROWID;
PRAGMA user_version = 2;
)"};

constexpr char kChangeField[] = "fleet_change";

Record FieldsOf(const RegisteredKey& key) {
  const v1::DeviceRecord& record = key.record;
  Record fields = {{"generation", uint64_t{record.generation()}},
                   {"params", record.params()},
                   {"public_key", record.public_key()},
                   {"fingerprint", key.fingerprint},
                   {"key_sha256", key.key_sha256},
                   {"station", record.station()},
                   {"take_time", record.take_time()}};
  if (key.is_current()) return fields;
  fields.insert(fields.end(), {{"retire_time", record.retire_time()},
                               {"reason", record.reason()},
                               {"replace", record.replace()}});
  return fields;
}

absl::StatusOr<RegisteredKey> KeyInRecord(TextFields& fields) {
  uint32_t generation = 0;
  if (!absl::SimpleAtoi(fields["generation"], &generation)) {
    return absl::DataLossError("it names no generation");
  }
  RegisteredKey key = {{}, fields["key_sha256"], fields["fingerprint"]};
  key.record.set_device_id(fields["device_id"]);
  key.record.set_generation(generation);
  key.record.set_params(fields["params"]);
  key.record.set_public_key(fields["public_key"]);
  key.record.set_station(fields["station"]);
  key.record.set_take_time(fields["take_time"]);
  key.record.set_retire_time(fields["retire_time"]);
  key.record.set_reason(fields["reason"]);
  key.record.set_replace(fields["replace"] == "true");
  return key;
}

absl::Status RegistryIsWhole(bool is_whole) {
  return is_whole ? absl::OkStatus() : absl::InternalError("the database of fleets is damaged");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Registry>> Registry::Open(const StateFolder& state,
                                                         uint64_t log_end) {
  KG_ASSIGN_OR_RETURN(Database database, Database::OpenAtVersion(state.fleets(), kRegistrySteps));
  std::unique_ptr<Registry> self(new Registry(std::move(database)));
  const absl::Status status =
      self->database_.Transact([&] { return self->CatchUp(state, log_end); });
  if (!absl::IsDataLoss(status)) KG_RETURN_IF_ERROR(status);
  if (!status.ok()) self->fault_ = absl::FailedPreconditionError(status.message());
  return self;
}

absl::Status Registry::CatchUp(const StateFolder& state, uint64_t log_end) {
  KG_RETURN_IF_ERROR(StoreMissingForms());
  KG_ASSIGN_OR_RETURN(changes_, database_.Number("SELECT changes FROM progress"));
  KG_ASSIGN_OR_RETURN(const uint64_t log_read, database_.Number("SELECT log_read FROM progress"));
  const auto take = [&](std::string_view /*line*/, TextFields& fields) -> absl::Status {
    uint64_t change = 0;
    if (!absl::SimpleAtoi(fields[kChangeField], &change) || change > changes_ + 1) {
      return absl::DataLossError(
          "fleets.db lacks earlier takes, and so does the audit log; put its archived files or a "
          "newer fleets.db back, and restart the server");
    }
    if (change <= changes_) return absl::OkStatus();
    KG_ASSIGN_OR_RETURN(RegisteredKey key, KeyInRecord(fields));
    KG_RETURN_IF_ERROR(Store({fields["fleet"], std::move(key)}));
    ++changes_;
    return absl::OkStatus();
  };
  KG_RETURN_IF_ERROR(
      SearchAudit(state.audit(), {{{kChangeField}, std::nullopt}}, take, log_read + 1));
  return database_.Run("UPDATE progress SET log_read = ?", {log_end});
}

// Version 1 had none.
absl::Status Registry::StoreMissingForms() {
  KG_ASSIGN_OR_RETURN(const int64_t has_any,
                      database_.Number("SELECT EXISTS (SELECT 1 FROM forms)"));
  if (has_any != 0) return absl::OkStatus();
  absl::Status stored;
  KG_RETURN_IF_ERROR(
      database_.Run("SELECT fleet, device FROM keys", {}, [&](const Database::Row& row) {
        if (stored.ok()) stored = StoreForms(row.Text(0), row.Text(1));
      }));
  return stored;
}

absl::Status Registry::StoreForms(std::string_view fleet, std::string_view device_id) {
  for (const std::string& form : ResavedForms(device_id)) {
    KG_RETURN_IF_ERROR(
        database_.Run("INSERT OR IGNORE INTO forms VALUES (?, ?, ?)", {fleet, form, device_id}));
  }
  return absl::OkStatus();
}

absl::Status Registry::Store(const Entry& entry) {
  const v1::DeviceRecord& record = entry.key.record;
  KG_RETURN_IF_ERROR(
      database_.Run("REPLACE INTO keys VALUES (?, ?, ?, ?, ?, ?)",
                    {entry.fleet, record.device_id(), uint64_t{record.generation()},
                     record.SerializeAsString(), entry.key.key_sha256, entry.key.fingerprint}));
  KG_RETURN_IF_ERROR(StoreForms(entry.fleet, record.device_id()));
  const auto count = [&](std::string_view station) {
    return database_.Run(
        "INSERT INTO counts VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
        {entry.fleet, station});
  };
  if (entry.key.is_current()) {
    KG_RETURN_IF_ERROR(count(record.station()));
    if (record.generation() == 0) KG_RETURN_IF_ERROR(count(""));
  }
  return database_.Run("UPDATE progress SET changes = changes + 1");
}

absl::Status Registry::Settle() {
  KG_RETURN_IF_ERROR(fault_);
  if (!unstored_.has_value()) return absl::OkStatus();
  const absl::Status status = database_.Transact([&]() -> absl::Status {
    // A write that has failed may have taken effect.
    KG_ASSIGN_OR_RETURN(const uint64_t stored, database_.Number("SELECT changes FROM progress"));
    return stored == changes_ ? absl::OkStatus() : Store(*unstored_);
  });
  if (status.ok()) unstored_.reset();
  return status;
}

absl::StatusOr<Standing> Registry::Read(const Seat& seat) {
  KG_RETURN_IF_ERROR(Settle());
  Standing standing;
  bool is_whole = true;
  KG_RETURN_IF_ERROR(database_.Run(
      "SELECT record, key_sha256, fingerprint FROM keys WHERE fleet = ? AND device = ? "
      "ORDER BY generation DESC LIMIT 1",
      {seat.fleet, seat.device_id}, [&](const Database::Row& row) {
        standing.last = {{}, std::string(row.Text(1)), std::string(row.Text(2))};
        is_whole = standing.last->record.ParseFromString(row.Text(0));
      }));
  KG_RETURN_IF_ERROR(RegistryIsWhole(is_whole));
  KG_RETURN_IF_ERROR(database_.Run(
      "SELECT station, count FROM counts WHERE fleet = ? AND station IN (?, ?)",
      {seat.fleet, "", seat.station}, [&](const Database::Row& row) {
        (row.Text(0).empty() ? standing.devices_of_fleet : standing.takes_of_station) =
            row.Integer(1);
      }));
  return standing;
}

absl::StatusOr<Standing> Registry::Find(const Seat& seat) {
  const std::scoped_lock lock(mutex_);
  return Read(seat);
}

absl::StatusOr<std::optional<std::string>> Registry::FindOriginal(const Seat& seat) {
  const std::scoped_lock lock(mutex_);
  KG_RETURN_IF_ERROR(Settle());
  std::optional<std::string> original;
  for (const std::string& form : FormsOfOriginals(seat.device_id)) {
    KG_RETURN_IF_ERROR(database_.Run(
        "SELECT device FROM forms WHERE fleet = ? AND form = ? AND device != ? LIMIT 1",
        {seat.fleet, form, seat.device_id},
        [&](const Database::Row& row) { original = row.Text(0); }));
  }
  return original;
}

absl::StatusOr<v1::DeviceRecord> Registry::Change(
    const Seat& seat, const std::function<absl::StatusOr<RegisteredKey>(const Standing&)>& decide,
    const std::function<absl::Status(const Record&)>& log) {
  const std::scoped_lock lock(mutex_);
  KG_ASSIGN_OR_RETURN(const Standing standing, Read(seat));
  KG_ASSIGN_OR_RETURN(const RegisteredKey key, decide(standing));
  Record fields = FieldsOf(key);
  if (standing.last.has_value() && FieldsOf(*standing.last) == fields) return key.record;
  fields.emplace_back(kChangeField, changes_ + 1);
  Entry entry = {seat.fleet, key};
  KG_RETURN_IF_ERROR(log(fields));
  ++changes_;
  unstored_ = std::move(entry);
  Settle().IgnoreError();  // The change counts already, and the next call tries again.
  return key.record;
}

absl::StatusOr<v1::ExportResponse> Registry::PageAfter(const std::string& fleet,
                                                       const std::string& id) {
  const std::scoped_lock lock(mutex_);
  KG_RETURN_IF_ERROR(Settle());
  v1::ExportResponse page;
  bool is_whole = true;
  KG_RETURN_IF_ERROR(database_.Run(
      "SELECT record FROM keys WHERE fleet = ?1 AND device > ?2 AND device <= (SELECT max(device) "
      "FROM (SELECT device FROM keys WHERE fleet = ?1 AND device > ?2 ORDER BY device LIMIT 1000)) "
      "ORDER BY device, generation",
      {fleet, id}, [&](const Database::Row& row) {
        is_whole &= page.add_keys()->ParseFromString(row.Text(0));
      }));
  KG_RETURN_IF_ERROR(RegistryIsWhole(is_whole));
  return page;
}

absl::Status Registry::CopyTo(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  return database_.CopyTo(path);
}

}  // namespace keygrove
