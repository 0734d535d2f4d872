#include "service/operations/schema.h"

#include <fcntl.h>

#include <array>

#include "base/files/creation.h"
#include "base/files/file_io.h"
#include "base/format_version.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// Times are microseconds since 1970. `state` is an Operation.State, where 1 is running and 2 is
// succeeded. An operation that is not active is a tombstone.
constexpr char kVersion1[] = R"(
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

// The rights that an active operation rests on. Recipients are fingerprints, joined by spaces.
constexpr char kVersion2[] = R"(
CREATE TABLE claims (
  operation BLOB PRIMARY KEY, chain BLOB NOT NULL, seeds_supplied INTEGER NOT NULL,
  recipients BLOB NOT NULL);
CREATE TRIGGER claim_is_needed_only_while_active AFTER UPDATE ON operations
  WHEN new.state != 1 AND new.keys_ready <= new.keys_acknowledged
  BEGIN DELETE FROM claims WHERE operation = new.id; END;
PRAGMA user_version = 2;
)";

// `tally` has one row, which service/operations/restore_guard.h describes. No key of a withheld
// operation leaves.
constexpr char kVersion3[] = R"(
CREATE TABLE tally (mark BLOB NOT NULL, count INTEGER NOT NULL);
INSERT INTO tally VALUES ('', 0);
CREATE TABLE withheld (operation BLOB PRIMARY KEY);
CREATE TRIGGER destroying_keys_counts AFTER UPDATE ON operations
  WHEN new.keys_acknowledged > old.keys_acknowledged OR new.keys_ready < old.keys_ready
  BEGIN UPDATE tally SET count = count + 1; END;
CREATE TRIGGER withholding_ends_with_the_keys AFTER UPDATE ON operations
  WHEN new.keys_ready <= new.keys_acknowledged
  BEGIN DELETE FROM withheld WHERE operation = new.id; END;
PRAGMA user_version = 3;
)";

constexpr std::array<const char*, 3> kSchemaSteps = {kVersion1, kVersion2, kVersion3};

// With temp_store, SQLite makes no temporary files.
constexpr char kSettings[] = R"(
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
PRAGMA journal_size_limit = 16777216;
)";

}  // namespace

absl::StatusOr<Database> OpenOperationsDatabase(const std::string& path) {
  // SQLite would make the file readable by all. Its journals copy this mode.
  if (!path.empty() && !CreateAt(AT_FDCWD, path, O_CREAT | O_RDWR, 0600).valid()) {
    return FileError("open", path);
  }
  KG_ASSIGN_OR_RETURN(Database database, Database::Open(path));
  // One server has the state folder. Holding the lock for good, from before the first read, spares
  // SQLite its shared-memory file and the locks on that, from whose failure it does not recover.
  KG_RETURN_IF_ERROR(database.RunScript("PRAGMA locking_mode = EXCLUSIVE"));
  KG_ASSIGN_OR_RETURN(const int64_t version, database.Number("PRAGMA user_version"));
  if (const absl::Status known = CheckFormatVersion(version, kSchemaSteps.size()); !known.ok()) {
    return AboutFile(path, absl::FailedPreconditionError(known.message()));
  }
  // This lets the file shrink, and must come before its first page is written.
  if (version == 0) KG_RETURN_IF_ERROR(database.RunScript("PRAGMA auto_vacuum = INCREMENTAL"));
  KG_RETURN_IF_ERROR(database.RunScript(kSettings));
  // Also with no step to take, this fails if SQLite has settled for reading its log only.
  KG_RETURN_IF_ERROR(database.Transact([&]() -> absl::Status {
    for (size_t step = version; step < kSchemaSteps.size(); ++step) {
      KG_RETURN_IF_ERROR(database.RunScript(kSchemaSteps[step]));
    }
    return absl::OkStatus();
  }));
  return database;
}

}  // namespace keygrove
