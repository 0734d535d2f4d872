#include "service/operations/store.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/file_io.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

using Row = Database::Row;

constexpr int64_t kSchemaVersion = 1;

// Times are microseconds since 1970. `state` is an Operation.State, where 1 is running and 2 is
// succeeded. An operation that is not active is a tombstone.
constexpr char kSchema[] = R"(
CREATE TABLE operations (
  serial INTEGER PRIMARY KEY AUTOINCREMENT, id BLOB UNIQUE NOT NULL, caller BLOB NOT NULL,
  request_id BLOB NOT NULL, request_digest BLOB NOT NULL, params BLOB NOT NULL,
  state INTEGER NOT NULL, error_code INTEGER NOT NULL, error_message BLOB NOT NULL,
  keys_total INTEGER NOT NULL, keys_ready INTEGER NOT NULL, keys_acknowledged INTEGER NOT NULL,
  window_keys INTEGER NOT NULL, key_bytes INTEGER NOT NULL,
  submitted INTEGER NOT NULL, deadline INTEGER NOT NULL, changed INTEGER NOT NULL,
  active INTEGER AS (state = 1 OR keys_ready > keys_acknowledged) STORED);
CREATE INDEX by_request ON operations (caller, request_id);
CREATE INDEX by_caller ON operations (caller, serial);
CREATE INDEX by_age ON operations (active, changed);
CREATE TABLE specs (operation BLOB PRIMARY KEY, spec BLOB NOT NULL);
CREATE TABLE results (
  operation BLOB NOT NULL, place INTEGER NOT NULL, sealed BLOB NOT NULL,
  PRIMARY KEY (operation, place));
CREATE TABLE spending (
  caller BLOB NOT NULL, minute INTEGER NOT NULL, compressions REAL NOT NULL,
  PRIMARY KEY (caller, minute));
CREATE TRIGGER spec_is_needed_only_to_resume AFTER UPDATE OF state ON operations
  WHEN new.state != 1 BEGIN DELETE FROM specs WHERE operation = new.id; END;
PRAGMA user_version = 1;
)";

constexpr char kSettings[] = R"(
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
PRAGMA journal_size_limit = 16777216;
)";

constexpr std::string_view kColumns =
    "id, caller, request_id, request_digest, params, state, error_code, error_message, keys_total, "
    "keys_ready, keys_acknowledged, window_keys, key_bytes, submitted, deadline";

int64_t Micros(absl::Time time) { return absl::ToUnixMicros(time); }
int64_t Now() { return Micros(absl::Now()); }
int64_t Minute() { return absl::ToUnixSeconds(absl::Now()) / 60; }
int64_t MinuteADayAgo() { return Minute() - 24 * 60; }

OperationRecord RecordIn(const Row& row) {
  const auto text = [&](int column) { return std::string(row.Text(column)); };
  const auto count = [&](int column) { return static_cast<uint64_t>(row.Integer(column)); };
  return {.serial = row.Integer(15),
          .id = text(0),
          .caller = text(1),
          .request_id = text(2),
          .request_digest = text(3),
          .params = text(4),
          .state = static_cast<v1::Operation::State>(row.Integer(5)),
          .error = {static_cast<absl::StatusCode>(row.Integer(6)), row.Text(7)},
          .keys_total = count(8),
          .keys_ready = count(9),
          .keys_acknowledged = count(10),
          .window = count(11),
          .key_bytes = count(12),
          .submitted = absl::FromUnixMicros(row.Integer(13)),
          .deadline = absl::FromUnixMicros(row.Integer(14))};
}

}  // namespace

absl::StatusOr<std::unique_ptr<OperationStore>> OperationStore::Open(const std::string& path) {
  // SQLite would make the file readable by all. Its journals copy this mode.
  if (!path.empty() &&
      !Descriptor(open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600)).valid()) {
    return FileError("open", path);
  }
  KG_ASSIGN_OR_RETURN(Database database, Database::Open(path));
  int64_t version = 0;
  KG_RETURN_IF_ERROR(
      database.Run("PRAGMA user_version", {}, [&](const Row& row) { version = row.Integer(0); }));
  if (version > kSchemaVersion) {
    return AboutFile(path,
                     absl::FailedPreconditionError(absl::StrCat(
                         "it has format version ", version, ", but this keygroved reads up to ",
                         kSchemaVersion, "; it is from a newer release")));
  }
  KG_RETURN_IF_ERROR(database.RunScript(kSettings));
  if (version == 0)
    KG_RETURN_IF_ERROR(database.Transact([&] { return database.RunScript(kSchema); }));
  return std::unique_ptr<OperationStore>(new OperationStore(std::move(database)));
}

absl::Status OperationStore::Put(const OperationRecord& r, const v1::KeySpec& spec) {
  const std::scoped_lock lock(mutex_);
  return database_.Transact([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(database_.Run(
        absl::StrCat("REPLACE INTO operations (", kColumns,
                     ", changed) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
        {r.id, r.caller, r.request_id, r.request_digest, r.params, int64_t{r.state},
         int64_t{r.error.raw_code()}, r.error.message(), r.keys_total, r.keys_ready,
         r.keys_acknowledged, r.window, r.key_bytes, Micros(r.submitted), Micros(r.deadline),
         Now()}));
    return database_.Run("REPLACE INTO specs VALUES (?, ?)", {r.id, spec.SerializeAsString()});
  });
}

absl::StatusOr<OperationStore::Records> OperationStore::Select(
    const std::string& condition, std::initializer_list<Database::Value> values) {
  const std::scoped_lock lock(mutex_);
  Records records;
  KG_RETURN_IF_ERROR(
      database_.Run(absl::StrCat("SELECT ", kColumns, ", serial FROM operations WHERE ", condition),
                    values, [&](const Row& row) { records.push_back(RecordIn(row)); }));
  return records;
}

absl::StatusOr<OperationRecord> OperationStore::Find(const std::string& caller,
                                                     const std::string& id) {
  KG_ASSIGN_OR_RETURN(const Records records, Select("id = ? AND caller = ?", {id, caller}));
  if (records.empty()) return absl::NotFoundError("this caller has no such operation");
  return records.front();
}

absl::StatusOr<std::optional<OperationRecord>> OperationStore::FindRequest(
    const std::string& caller, const std::string& request_id) {
  if (request_id.empty()) return std::nullopt;
  KG_ASSIGN_OR_RETURN(const Records records,
                      Select("caller = ? AND request_id = ?", {caller, request_id}));
  return records.empty() ? std::nullopt : std::optional(records.front());
}

absl::StatusOr<OperationStore::Records> OperationStore::List(const std::string& caller,
                                                             int64_t before_serial, uint64_t most) {
  return Select("caller = ? AND serial < ? ORDER BY serial DESC LIMIT ?",
                {caller, before_serial, most});
}

absl::StatusOr<OperationStore::Records> OperationStore::Running() {
  return Select("active = 1 AND state = 1 ORDER BY serial", {});
}

absl::StatusOr<v1::KeySpec> OperationStore::SpecOf(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  v1::KeySpec spec;
  bool parsed = false;
  KG_RETURN_IF_ERROR(
      database_.Run("SELECT spec FROM specs WHERE operation = ?", {id},
                    [&](const Row& row) { parsed = spec.ParseFromString(row.Text(0)); }));
  if (!parsed) return absl::InternalError("the stored request is damaged");
  return spec;
}

absl::StatusOr<Load> OperationStore::LoadWith(const std::string& caller) {
  const std::scoped_lock lock(mutex_);
  Load load;
  KG_RETURN_IF_ERROR(database_.Run(
      "SELECT count(*), sum(caller = ?), sum(min(keys_total - keys_acknowledged, window_keys) * "
      "key_bytes) FROM operations WHERE active = 1",
      {caller}, [&](const Row& row) {
        load.operations = row.Integer(0);
        load.callers_operations = row.Integer(1);
        load.stored_bytes = row.Integer(2);
      }));
  return load;
}

absl::Status OperationStore::AddResults(const std::string& id, const std::vector<v1::Key>& keys) {
  const std::scoped_lock lock(mutex_);
  return database_.Transact([&]() -> absl::Status {
    bool running = false;
    KG_RETURN_IF_ERROR(database_.Run(
        "UPDATE operations SET keys_ready = ?2, state = iif(?2 = keys_total, 2, 1), changed = ?3 "
        "WHERE id = ?1 AND state = 1 RETURNING 1",
        {id, keys.back().index() + 1, Now()}, [&](const Row&) { running = true; }));
    if (!running) return absl::CancelledError("the operation has ended");
    for (const v1::Key& key : keys) {
      KG_RETURN_IF_ERROR(database_.Run("INSERT INTO results VALUES (?, ?, ?)",
                                       {id, key.index(), key.SerializeAsString()}));
    }
    return absl::OkStatus();
  });
}

absl::Status OperationStore::ReadResults(const std::string& id, uint64_t first, uint64_t most,
                                         google::protobuf::RepeatedPtrField<v1::Key>& keys) {
  const std::scoped_lock lock(mutex_);
  bool parsed = true;
  KG_RETURN_IF_ERROR(database_.Run(
      "SELECT sealed FROM results WHERE operation = ? AND place >= ? ORDER BY place LIMIT ?",
      {id, first, most},
      [&](const Row& row) { parsed = parsed && keys.Add()->ParseFromString(row.Text(0)); }));
  return parsed ? absl::OkStatus() : absl::InternalError("a stored result is damaged");
}

absl::Status OperationStore::Acknowledge(const std::string& id, uint64_t count) {
  const std::scoped_lock lock(mutex_);
  return database_.Transact([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(
        database_.Run("UPDATE operations SET keys_acknowledged = ?2, changed = ?3 "
                      "WHERE id = ?1 AND ?2 > keys_acknowledged AND ?2 <= keys_ready",
                      {id, count, Now()}));
    return database_.Run("DELETE FROM results WHERE operation = ? AND place < ?", {id, count});
  });
}

absl::Status OperationStore::Fail(const std::string& id, const absl::Status& reason) {
  const std::scoped_lock lock(mutex_);
  return database_.Run(
      "UPDATE operations SET state = ?, error_code = ?, error_message = ?, changed = ? "
      "WHERE id = ? AND state = 1",
      {int64_t{v1::Operation::STATE_FAILED}, int64_t{reason.raw_code()}, reason.message(), Now(),
       id});
}

absl::Status OperationStore::Discard(const std::string& id, v1::Operation::State state,
                                     const absl::Status& reason) {
  const std::scoped_lock lock(mutex_);
  return database_.Transact([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(database_.Run(
        "UPDATE operations SET state = ?, error_code = ?, error_message = ?, changed = ?, "
        "keys_ready = keys_acknowledged WHERE id = ? AND active = 1",
        {int64_t{state}, int64_t{reason.raw_code()}, reason.message(), Now(), id}));
    return database_.Run("DELETE FROM results WHERE operation = ?", {id});
  });
}

absl::StatusOr<OperationStore::Records> OperationStore::FindExpired(const Limits& limits) {
  {
    const std::scoped_lock lock(mutex_);
    KG_RETURN_IF_ERROR(database_.Run("DELETE FROM operations WHERE active = 0 AND changed < ?",
                                     {Micros(absl::Now() - limits.tombstone_lifetime)}));
    KG_RETURN_IF_ERROR(database_.Run("DELETE FROM spending WHERE minute < ?", {MinuteADayAgo()}));
  }
  return Select("active = 1 AND changed < ? AND keys_ready > keys_acknowledged",
                {Micros(absl::Now() - limits.result_lifetime)});
}

absl::StatusOr<double> OperationStore::SpentInLastDay(const std::string& caller) {
  const std::scoped_lock lock(mutex_);
  double spent = 0;
  KG_RETURN_IF_ERROR(
      database_.Run("SELECT total(compressions) FROM spending WHERE caller = ? AND minute >= ?",
                    {caller, MinuteADayAgo()}, [&](const Row& row) { spent = row.Real(0); }));
  return spent;
}

absl::Status OperationStore::Spend(const std::string& caller, double compressions) {
  const std::scoped_lock lock(mutex_);
  return database_.Run(
      "INSERT INTO spending VALUES (?1, ?2, ?3) "
      "ON CONFLICT DO UPDATE SET compressions = compressions + ?3",
      {caller, Minute(), compressions});
}

}  // namespace keygrove
