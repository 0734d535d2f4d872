#include "service/operations/store.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "service/operations/schema.h"

namespace keygrove {
namespace {

using Row = Database::Row;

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
  KG_ASSIGN_OR_RETURN(Database database, OpenOperationsDatabase(path));
  std::unique_ptr<OperationStore> store(new OperationStore(std::move(database)));
  if (!path.empty()) {
    KG_ASSIGN_OR_RETURN(store->guard_, RestoreGuard::Open(store->database_, path));
  }
  // The last server may have stopped before it had deleted all that was destroyed.
  KG_RETURN_IF_ERROR(
      store->database_.Run("SELECT DISTINCT operation FROM results", {},
                           [&](const Row& row) { store->unswept_.emplace(row.Text(0)); }));
  return store;
}

absl::Status OperationStore::Change(const std::function<absl::Status()>& body) {
  const absl::Status status = database_.Transact(body);
  if (absl::IsUnavailable(status)) health_ = status;
  return status;
}

absl::Status OperationStore::Put(const OperationRecord& r, const v1::KeySpec& spec,
                                 const Claim& claim, double compressions) {
  const std::scoped_lock lock(mutex_);
  return Change([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(database_.Run(
        absl::StrCat("REPLACE INTO operations (", kColumns,
                     ", changed) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
        {r.id, r.caller, r.request_id, r.request_digest, r.params, int64_t{r.state},
         int64_t{r.error.raw_code()}, r.error.message(), r.keys_total, r.keys_ready,
         r.keys_acknowledged, r.window, r.key_bytes, Micros(r.submitted), Micros(r.deadline),
         Now()}));
    KG_RETURN_IF_ERROR(
        database_.Run("REPLACE INTO specs VALUES (?, ?)", {r.id, spec.SerializeAsString()}));
    KG_RETURN_IF_ERROR(WriteClaim(r.id, claim));
    return WriteSpending(r.caller, compressions);
  });
}

absl::Status OperationStore::WriteClaim(const std::string& id, const Claim& claim) {
  return database_.Run(
      "REPLACE INTO claims SELECT id, ?, ?, ? FROM operations WHERE id = ? AND active = 1",
      {claim.chain, int64_t{claim.keys.seeds_supplied ? 1 : 0},
       absl::StrJoin(claim.keys.recipients, " "), id});
}

absl::Status OperationStore::PutClaim(const std::string& id, const Claim& claim) {
  const std::scoped_lock lock(mutex_);
  return Change([&] { return WriteClaim(id, claim); });
}

absl::StatusOr<Claim> OperationStore::ClaimOf(const OperationRecord& record) {
  const std::scoped_lock lock(mutex_);
  Claim claim = {record.caller, "", "Submit", {record.params, record.keys_total, false, {}}};
  KG_RETURN_IF_ERROR(
      database_.Run("SELECT chain, seeds_supplied, recipients FROM claims WHERE operation = ?",
                    {record.id}, [&](const Row& row) {
                      claim.chain = row.Text(0);
                      claim.keys.seeds_supplied = row.Integer(1) != 0;
                      claim.keys.recipients = absl::StrSplit(row.Text(2), ' ', absl::SkipEmpty());
                    }));
  return claim;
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

absl::StatusOr<OperationRecord> OperationStore::FindOfAnyCaller(const std::string& id) {
  KG_ASSIGN_OR_RETURN(const Records records, Select("id = ?", {id}));
  if (records.empty()) return absl::NotFoundError("the server has no such operation");
  return records.front();
}

absl::StatusOr<OperationStore::Records> OperationStore::ListOfAllCallers(int64_t before_serial,
                                                                         uint64_t most) {
  return Select("serial < ? ORDER BY serial DESC LIMIT ?", {before_serial, most});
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
      "SELECT count(*), sum(caller = ?), "
      "sum(min(keys_total - keys_acknowledged, window_keys) * key_bytes), "
      "sum((state = 1) * key_bytes * (min(keys_total, keys_acknowledged + window_keys) - "
      "keys_ready)) FROM operations WHERE active = 1",
      {caller}, [&](const Row& row) {
        load.operations = row.Integer(0);
        load.callers_operations = row.Integer(1);
        load.stored_bytes = row.Integer(2);
        load.unwritten_bytes = row.Integer(3);
      }));
  return load;
}

absl::Status OperationStore::AddResults(const std::string& id, const std::vector<v1::Key>& keys) {
  const std::scoped_lock lock(mutex_);
  return Change([&]() -> absl::Status {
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
  bool is_withheld = false;
  KG_RETURN_IF_ERROR(database_.Run("SELECT 1 FROM withheld WHERE operation = ?", {id},
                                   [&](const Row&) { is_withheld = true; }));
  if (is_withheld) {
    return absl::FailedPreconditionError(
        "the server's state was copied or restored, so this operation's waiting keys may have been "
        "delivered already; cancel it and ask for new ones, unless the operator runs `keygroved "
        "adopt`");
  }
  bool parsed = true;
  KG_RETURN_IF_ERROR(database_.Run(
      "SELECT sealed FROM results WHERE operation = ?1 AND place >= ?2 AND EXISTS (SELECT 1 FROM "
      "operations WHERE id = ?1 AND keys_acknowledged <= ?2 AND keys_ready > ?2) "
      "ORDER BY place LIMIT ?3",
      {id, first, most},
      [&](const Row& row) { parsed = parsed && keys.Add()->ParseFromString(row.Text(0)); }));
  return parsed ? absl::OkStatus() : absl::InternalError("a stored result is damaged");
}

absl::Status OperationStore::Acknowledge(const std::string& id, uint64_t count) {
  return Destroy(id,
                 "UPDATE operations SET keys_acknowledged = ?2, changed = ?3 "
                 "WHERE id = ?1 AND ?2 > keys_acknowledged AND ?2 <= keys_ready",
                 {id, count, Now()});
}

absl::StatusOr<std::vector<std::string>> OperationStore::Withheld() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> ids;
  KG_RETURN_IF_ERROR(database_.Run("SELECT operation FROM withheld", {},
                                   [&](const Row& row) { ids.emplace_back(row.Text(0)); }));
  return ids;
}

absl::Status OperationStore::ReleaseWithheld() {
  const std::scoped_lock lock(mutex_);
  return Change([&] { return database_.Run("DELETE FROM withheld"); });
}

absl::Status OperationStore::Fail(const std::string& id, const absl::Status& reason) {
  const std::scoped_lock lock(mutex_);
  return Change([&] {
    return database_.Run(
        "UPDATE operations SET state = ?, error_code = ?, error_message = ?, changed = ? "
        "WHERE id = ? AND state = 1",
        {int64_t{v1::Operation::STATE_FAILED}, int64_t{reason.raw_code()}, reason.message(), Now(),
         id});
  });
}

absl::Status OperationStore::Discard(const std::string& id, v1::Operation::State state,
                                     const absl::Status& reason) {
  return Destroy(id,
                 "UPDATE operations SET state = ?, error_code = ?, error_message = ?, changed = ?, "
                 "keys_ready = keys_acknowledged WHERE id = ? AND active = 1",
                 {int64_t{state}, int64_t{reason.raw_code()}, reason.message(), Now(), id});
}

absl::Status OperationStore::Destroy(const std::string& id, const std::string& update,
                                     std::initializer_list<Database::Value> values) {
  const std::scoped_lock lock(mutex_);
  unswept_.insert(id);
  const auto mark = [&] { return database_.Run(update, values); };
  // Mostly one transaction does it all. If there is no room for that, the mark is what counts.
  if (!SweepSome(id, mark).ok()) KG_RETURN_IF_ERROR(Change(mark));
  // A server that has no descriptor left must still let keys go. Tidy tries again, and reports.
  if (guard_.has_value()) guard_->Follow(database_).IgnoreError();
  return absl::OkStatus();
}

// Deleting overwrites, and so takes as much room in the log as the keys had. Hence a few at a time.
absl::Status OperationStore::SweepSome(const std::string& id,
                                       const std::function<absl::Status()>& first) {
  int64_t end = INT64_MAX;
  int64_t most = 1;
  int64_t deleted = 0;
  KG_RETURN_IF_ERROR(Change([&]() -> absl::Status {
    if (first) KG_RETURN_IF_ERROR(first());
    KG_RETURN_IF_ERROR(database_.Run(
        "SELECT keys_ready, keys_acknowledged, key_bytes FROM operations WHERE id = ?", {id},
        [&](const Row& row) {
          if (row.Integer(0) > row.Integer(1)) end = row.Integer(1);
          most += kBytesPerMessage / row.Integer(2);
        }));
    return database_.Run(
        "DELETE FROM results WHERE rowid IN (SELECT rowid FROM results WHERE operation = ? AND "
        "place < ? ORDER BY place LIMIT ?) RETURNING 1",
        {id, end, most}, [&](const Row&) { ++deleted; });
  }));
  log_has_destroyed_keys_ = log_has_destroyed_keys_ || deleted > 0;
  if (deleted < most) unswept_.erase(id);
  return absl::OkStatus();
}

absl::Status OperationStore::Sweep() {
  while (true) {
    const std::scoped_lock lock(mutex_);
    if (unswept_.empty()) return absl::OkStatus();
    KG_RETURN_IF_ERROR(SweepSome(std::string(*unswept_.begin()), nullptr));
  }
}

absl::Status OperationStore::Tidy() {
  KG_RETURN_IF_ERROR(Sweep());
  const std::scoped_lock lock(mutex_);
  absl::Status followed = guard_.has_value() ? guard_->Follow(database_) : absl::OkStatus();
  if (!log_has_destroyed_keys_ && health_.ok()) return followed;
  KG_RETURN_IF_ERROR(database_.EmptyLog());
  KG_ASSIGN_OR_RETURN(const int64_t holds_keys,
                      database_.Number("SELECT EXISTS (SELECT 1 FROM results)"));
  KG_ASSIGN_OR_RETURN(const bool is_done, database_.Shrink(/*may_rebuild=*/holds_keys == 0));
  log_has_destroyed_keys_ = !is_done;
  if (!health_.ok()) health_ = database_.TryWriting();
  return health_.ok() ? followed : health_;
}

absl::StatusOr<OperationStore::Records> OperationStore::FindExpired(const Limits& limits) {
  {
    const std::scoped_lock lock(mutex_);
    KG_RETURN_IF_ERROR(Change([&]() -> absl::Status {
      KG_RETURN_IF_ERROR(database_.Run("DELETE FROM operations WHERE active = 0 AND changed < ?",
                                       {Micros(absl::Now() - limits.tombstone_lifetime)}));
      return database_.Run("DELETE FROM spending WHERE minute < ?", {MinuteADayAgo()});
    }));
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

absl::StatusOr<UsageByCaller> OperationStore::UsageOfAllCallers() {
  const std::scoped_lock lock(mutex_);
  UsageByCaller usage;
  KG_RETURN_IF_ERROR(database_.Run(
      "SELECT caller, total(compressions) FROM spending WHERE minute >= ? GROUP BY caller",
      {MinuteADayAgo()},
      [&](const Row& row) { usage[std::string(row.Text(0))].compressions = row.Real(1); }));
  KG_RETURN_IF_ERROR(database_.Run(
      "SELECT caller, count(*) FROM operations WHERE active = 1 GROUP BY caller", {},
      [&](const Row& row) { usage[std::string(row.Text(0))].operations = row.Integer(1); }));
  return usage;
}

absl::Status OperationStore::Spend(const std::string& caller, double compressions) {
  const std::scoped_lock lock(mutex_);
  return Change([&] { return WriteSpending(caller, compressions); });
}

absl::Status OperationStore::WriteSpending(const std::string& caller, double compressions) {
  return database_.Run(
      "INSERT INTO spending VALUES (?1, ?2, ?3) "
      "ON CONFLICT DO UPDATE SET compressions = compressions + ?3",
      {caller, Minute(), compressions});
}

absl::Status OperationStore::CopyTo(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  return database_.CopyTo(path);
}

}  // namespace keygrove
