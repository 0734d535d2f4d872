#include "service/held/logbook.h"

#include "absl/time/clock.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// Indexes are in decimal, and times in microseconds since 1970.
constexpr const char* kLogbookSteps[] = {R"(
CREATE TABLE keys (
  name BLOB PRIMARY KEY, stage INTEGER NOT NULL, params BLOB NOT NULL, public_key BLOB NOT NULL,
  profile BLOB NOT NULL, first_index BLOB NOT NULL, end_index BLOB NOT NULL,
  callers_reached BLOB NOT NULL, move BLOB NOT NULL, spares BLOB NOT NULL,
  spares_for BLOB NOT NULL);
CREATE TABLE answers (
  caller BLOB NOT NULL, key BLOB NOT NULL, request_id BLOB NOT NULL, request_digest BLOB NOT NULL,
  signed_index BLOB NOT NULL, expiry INTEGER NOT NULL, signature BLOB NOT NULL,
  PRIMARY KEY (caller, key, request_id));
CREATE INDEX by_expiry ON answers (expiry);
CREATE TABLE totals (
  caller BLOB NOT NULL, key BLOB NOT NULL, signatures INTEGER NOT NULL, PRIMARY KEY (caller, key));
PRAGMA user_version = 1;
)"};

// Reads a row's indexes, and keeps the first error.
struct IndexReader {
  SignatureIndex operator()(const Database::Row& row, int column) {
    const absl::StatusOr<SignatureIndex> index = SignatureIndex::FromDecimal(row.Text(column));
    if (!index.ok()) status = absl::InternalError("the database of held keys is damaged");
    return index.value_or(0);
  }

  absl::Status status;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Logbook>> Logbook::Open(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(Database database, Database::OpenAtVersion(path, kLogbookSteps));
  return std::unique_ptr<Logbook>(new Logbook(std::move(database)));
}

absl::Status Logbook::Change(const std::function<absl::Status()>& body) {
  const std::scoped_lock lock(mutex_);
  return database_.Transact(body);
}

absl::StatusOr<std::vector<KeyEntry>> Logbook::Keys() {
  const std::scoped_lock lock(mutex_);
  std::vector<KeyEntry> keys;
  IndexReader index;
  KG_RETURN_IF_ERROR(database_.Run("SELECT * FROM keys", {}, [&](const Database::Row& row) {
    const auto text = [&](int column) { return std::string(row.Text(column)); };
    keys.push_back({.name = text(0),
                    .stage = static_cast<KeyEntry::Stage>(row.Integer(1)),
                    .params = text(2),
                    .public_key = ToBytes(AsBytes(row.Text(3))),
                    .profile = text(4),
                    .range = {index(row, 5), index(row, 6)},
                    .callers_reached = index(row, 7),
                    .move = text(8),
                    .spares = text(9),
                    .spares_for = text(10)});
  }));
  KG_RETURN_IF_ERROR(index.status);
  return keys;
}

absl::Status Logbook::Put(const KeyEntry& entry) {
  return Change([&] {
    return database_.Run(
        "REPLACE INTO keys VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {entry.name, static_cast<int64_t>(entry.stage), entry.params, AsText(entry.public_key),
         entry.profile, entry.range.first.ToDecimal(), entry.range.end.ToDecimal(),
         entry.callers_reached.ToDecimal(), entry.move, entry.spares, entry.spares_for});
  });
}

absl::Status Logbook::Forget(const std::string& name) {
  return Change([&] { return database_.Run("DELETE FROM keys WHERE name = ?", {name}); });
}

absl::StatusOr<std::optional<Answer>> Logbook::Find(const Account& account,
                                                    const std::string& request_id) {
  std::optional<Answer> found;
  if (request_id.empty()) return found;
  const std::scoped_lock lock(mutex_);
  IndexReader index;
  KG_RETURN_IF_ERROR(
      database_.Run("SELECT request_digest, signed_index, signature FROM answers "
                    "WHERE caller = ? AND key = ? AND request_id = ?",
                    {account.caller, account.key, request_id}, [&](const Database::Row& row) {
                      found = {account, request_id, std::string(row.Text(0)), index(row, 1),
                               ToBytes(AsBytes(row.Text(2)))};
                    }));
  KG_RETURN_IF_ERROR(index.status);
  return found;
}

absl::StatusOr<uint64_t> Logbook::CountSignatures(const Account& account) {
  const std::scoped_lock lock(mutex_);
  uint64_t count = 0;
  KG_RETURN_IF_ERROR(database_.Run("SELECT signatures FROM totals WHERE caller = ? AND key = ?",
                                   {account.caller, account.key},
                                   [&](const Database::Row& row) { count = row.Integer(0); }));
  return count;
}

absl::Status Logbook::Add(absl::Span<const Answer* const> answers) {
  return Change([&]() -> absl::Status {
    for (const Answer* answer : answers) {
      const auto& [caller, key] = answer->account;
      KG_RETURN_IF_ERROR(
          database_.Run("INSERT INTO totals VALUES (?, ?, 1) "
                        "ON CONFLICT DO UPDATE SET signatures = signatures + 1",
                        {caller, key}));
      if (answer->request_id.empty()) continue;
      KG_RETURN_IF_ERROR(database_.Run(
          "INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?)",
          {caller, key, answer->request_id, answer->request_digest, answer->index.ToDecimal(),
           absl::ToUnixMicros(answer->expiry), AsText(answer->signature)}));
    }
    return absl::OkStatus();
  });
}

absl::Status Logbook::Tidy() {
  return Change([&] {
    return database_.Run(
        "DELETE FROM answers WHERE rowid IN "
        "(SELECT rowid FROM answers WHERE expiry < ? LIMIT 10000)",
        {absl::ToUnixMicros(absl::Now())});
  });
}

absl::Status Logbook::CopyTo(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  return database_.CopyTo(path);
}

}  // namespace keygrove
