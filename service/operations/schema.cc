#include "service/operations/schema.h"

#include <array>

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

}  // namespace

absl::StatusOr<Database> OpenOperationsDatabase(const std::string& path) {
  return Database::OpenAtVersion(path, kSchemaSteps);
}

}  // namespace keygrove
