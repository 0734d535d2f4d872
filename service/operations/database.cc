#include "service/operations/database.h"

#include <sqlite3.h>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace keygrove {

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
  constexpr int kPatienceMilliseconds = 5000;  // With a backup that is being taken.
  sqlite3_busy_timeout(connection, kPatienceMilliseconds);
  return database;
}

absl::Status Database::Error() const {
  const int code = sqlite3_errcode(connection_.get());
  return {code == SQLITE_NOTADB || code == SQLITE_CORRUPT ? absl::StatusCode::kFailedPrecondition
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

absl::Status Database::Transact(const std::function<absl::Status()>& body) {
  KG_RETURN_IF_ERROR(RunScript("BEGIN IMMEDIATE"));
  absl::Status status = body();
  if (status.ok()) status = RunScript("COMMIT");
  if (!status.ok()) RunScript("ROLLBACK").IgnoreError();  // SQLite may have done so itself.
  return status;
}

}  // namespace keygrove
