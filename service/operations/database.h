// A thin, checked layer over SQLite. All values are bound, never pasted into SQL.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

struct sqlite3;
struct sqlite3_stmt;

namespace keygrove {

// Not thread-safe.
class Database {
 public:
  // Strings are stored as blobs, so any bytes will do.
  using Value = std::variant<int64_t, uint64_t, double, std::string_view>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    double Real(int column) const;
    std::string_view Text(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // An empty path gives a database in memory.
  static absl::StatusOr<Database> Open(const std::string& path);

  // The same for one of the server's own, which is locked, durable, and private. `steps` has the
  // script that leads to each version from the one before. Refuses one from a newer release.
  static absl::StatusOr<Database> OpenAtVersion(const std::string& path,
                                                absl::Span<const char* const> steps);

  absl::Status RunScript(const char* sql);
  absl::Status Run(const std::string& sql, std::initializer_list<Value> values = {},
                   const std::function<void(const Row&)>& each = nullptr);

  // The first column of a statement's only row.
  absl::StatusOr<int64_t> Number(const std::string& sql);

  // All of `body` is durable, or none of it.
  absl::Status Transact(const std::function<absl::Status()>& body);

  // Moves the write-ahead log into the database, and cuts it to nothing.
  absl::Status EmptyLog();

  // Gives free pages back to the file system, and returns false if some are left for the next call.
  // A database from before auto_vacuum must be rebuilt for that, in memory.
  absl::StatusOr<bool> Shrink(bool may_rebuild);

  // Writes all of it to a new, private file.
  absl::Status CopyTo(const std::string& path);

  // Writes one page and changes nothing.
  absl::Status TryWriting();

 private:
  explicit Database(sqlite3* connection);
  absl::Status Error() const;
  absl::Status CommitOrRollBack(const std::function<absl::Status()>& body);

  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, Statement> statements_;  // Compiled once each.
};

}  // namespace keygrove
