#include "service/operations/database.h"

#include <fcntl.h>
#include <sqlite3.h>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "base/files/creation.h"
#include "base/format_version.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr int kPatienceMilliseconds = 5000;  // With a backup that is being taken.

// With temp_store, SQLite makes no temporary files.
constexpr char kSettings[] = R"(
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
PRAGMA journal_size_limit = 16777216;
)";

}  // namespace

int64_t Database::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

double Database::Row::Real(int column) const { return sqlite3_column_double(statement_, column); }

std::string_view Database::Row::Text(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(sqlite3* connection) : connection_(connection, &sqlite3_close) {}

absl::StatusOr<Database> Database::Open(const std::string& path) {
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2(path.empty() ? ":memory:" : path.c_str(), &connection,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  Database database(connection);
  if (result != SQLITE_OK) return database.Error();
  // SQLite settles for reading if it cannot open the file for writing.
  if (sqlite3_db_readonly(connection, "main") != 0) {
    return absl::UnavailableError("the server's database cannot be opened for writing");
  }
  sqlite3_busy_timeout(connection, kPatienceMilliseconds);
  return database;
}

absl::StatusOr<Database> Database::OpenAtVersion(const std::string& path,
                                                 absl::Span<const char* const> steps) {
  // SQLite would make the file readable by all. Its journals copy this mode.
  if (!path.empty() && !CreateAt(AT_FDCWD, path, O_CREAT | O_RDWR, 0600).valid()) {
    return FileError("open", path);
  }
  KG_ASSIGN_OR_RETURN(Database database, Open(path));
  // One server has the state folder. Holding the lock for good, from before the first read, spares
  // SQLite its shared-memory file and the locks on that, from whose failure it does not recover.
  KG_RETURN_IF_ERROR(database.RunScript("PRAGMA locking_mode = EXCLUSIVE"));
  KG_ASSIGN_OR_RETURN(const int64_t version, database.Number("PRAGMA user_version"));
  if (const absl::Status known = CheckFormatVersion(version, steps.size()); !known.ok()) {
    return AboutFile(path, absl::FailedPreconditionError(known.message()));
  }
  // This lets the file shrink, and must come before its first page is written.
  if (version == 0) KG_RETURN_IF_ERROR(database.RunScript("PRAGMA auto_vacuum = INCREMENTAL"));
  KG_RETURN_IF_ERROR(database.RunScript(kSettings));
  // Also with no step to take, this fails if SQLite has settled for reading its log only.
  KG_RETURN_IF_ERROR(database.Transact([&]() -> absl::Status {
    for (size_t step = version; step < steps.size(); ++step) {
      KG_RETURN_IF_ERROR(database.RunScript(steps[step]));
    }
    return absl::OkStatus();
  }));
  return database;
}

absl::Status Database::Error() const {
  // SQLite also reports a failed read as SQLITE_CORRUPT, so that may pass like any other error.
  return {sqlite3_errcode(connection_.get()) == SQLITE_NOTADB
              ? absl::StatusCode::kFailedPrecondition
              : absl::StatusCode::kUnavailable,
          absl::StrCat("the server's database failed: ", sqlite3_errmsg(connection_.get()))};
}

absl::Status Database::RunScript(const char* sql) {
  const int result = sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr);
  return result == SQLITE_OK ? absl::OkStatus() : Error();
}

absl::Status Database::Run(const std::string& sql, std::initializer_list<Value> values,
                           const std::function<void(const Row&)>& each) {
  if (!statements_.contains(sql)) {
    sqlite3_stmt* compiled = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &compiled, nullptr) != SQLITE_OK) {
      return Error();
    }
    statements_.emplace(sql, Statement(compiled, &sqlite3_finalize));
  }
  sqlite3_stmt* statement = statements_.at(sql).get();
  const absl::Cleanup rewind = [statement] {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  };
  int result = SQLITE_OK;
  int place = 0;
  const auto bind =
      absl::Overload([&](double real) { return sqlite3_bind_double(statement, place, real); },
                     [&](std::string_view text) {
                       return sqlite3_bind_blob64(statement, place, text.empty() ? "" : text.data(),
                                                  text.size(), SQLITE_STATIC);
                     },
                     [&](auto integer) { return sqlite3_bind_int64(statement, place, integer); });
  for (const Value& value : values) {
    ++place;
    if (result == SQLITE_OK) result = std::visit(bind, value);
  }
  if (result != SQLITE_OK) return Error();
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    if (each) each(Row(statement));
  }
  return result == SQLITE_DONE ? absl::OkStatus() : Error();
}

absl::StatusOr<int64_t> Database::Number(const std::string& sql) {
  int64_t number = 0;
  KG_RETURN_IF_ERROR(Run(sql, {}, [&](const Row& row) { number = row.Integer(0); }));
  return number;
}

absl::Status Database::Transact(const std::function<absl::Status()>& body) {
  const absl::Status status = CommitOrRollBack(body);
  // On a full disk, that makes room for the next try.
  if (absl::IsUnavailable(status)) EmptyLog().IgnoreError();
  return status;
}

absl::Status Database::CommitOrRollBack(const std::function<absl::Status()>& body) {
  // Also after an exception. After some errors SQLite has rolled back by itself.
  const absl::Cleanup roll_back = [connection = connection_.get()] {
    if (sqlite3_get_autocommit(connection) == 0) {
      sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
    }
  };
  KG_RETURN_IF_ERROR(RunScript("BEGIN IMMEDIATE"));
  KG_RETURN_IF_ERROR(body());
  return RunScript("COMMIT");
}

absl::Status Database::EmptyLog() {
  // Waiting for another process's reader would hold up every call.
  sqlite3_busy_timeout(connection_.get(), 0);
  const int result = sqlite3_wal_checkpoint_v2(connection_.get(), "main",
                                               SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  absl::Status status = result == SQLITE_OK ? absl::OkStatus() : Error();
  sqlite3_busy_timeout(connection_.get(), kPatienceMilliseconds);
  return status;
}

absl::StatusOr<bool> Database::Shrink(bool may_rebuild) {
  // A step needs a megabyte of log at most, and a call gives back 64 MiB at most.
  constexpr int kPagesPerStep = 256;
  constexpr int kSteps = 64;
  KG_ASSIGN_OR_RETURN(const int64_t auto_vacuum, Number("PRAGMA auto_vacuum"));
  const std::string sql = auto_vacuum == 0
                              ? "PRAGMA auto_vacuum = INCREMENTAL; VACUUM"
                              : absl::StrCat("PRAGMA incremental_vacuum(", kPagesPerStep, ")");
  for (int step = 0; step < kSteps; ++step) {
    KG_ASSIGN_OR_RETURN(const int64_t free_pages, Number("PRAGMA freelist_count"));
    if (free_pages < kPagesPerStep || (auto_vacuum == 0 && !may_rebuild)) return true;
    KG_RETURN_IF_ERROR(RunScript(sql.c_str()));
    KG_RETURN_IF_ERROR(EmptyLog());
  }
  return false;
}

absl::Status Database::CopyTo(const std::string& path) {
  if (!CreateAt(AT_FDCWD, path, O_CREAT | O_EXCL | O_RDWR, 0600).valid()) {
    return FileError("create", path);
  }
  return Run("VACUUM INTO CAST(? AS TEXT)", {path});
}

absl::Status Database::TryWriting() {
  KG_ASSIGN_OR_RETURN(const int64_t version, Number("PRAGMA user_version"));
  return RunScript(absl::StrCat("PRAGMA user_version = ", version).c_str());
}

}  // namespace keygrove
