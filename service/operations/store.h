// The operations, their sealed results and the callers' spent quota, as SQLite keeps them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "keygrove/v1/key_service.pb.h"
#include "service/access/claim.h"
#include "service/limits.h"
#include "service/operations/database.h"
#include "service/operations/restore_guard.h"

namespace keygrove {

struct OperationRecord {
  int64_t serial = 0;  // Rises with each new one.
  std::string id;
  std::string caller;
  std::string request_id;
  std::string request_digest;
  std::string params;
  v1::Operation::State state = v1::Operation::STATE_RUNNING;
  absl::Status error;
  uint64_t keys_total = 0;
  uint64_t keys_ready = 0;
  uint64_t keys_acknowledged = 0;
  uint64_t window = 0;
  uint64_t key_bytes = 0;
  absl::Time submitted;
  absl::Time deadline = absl::InfiniteFuture();

  bool running() const { return state == v1::Operation::STATE_RUNNING; }
};

// Of the operations that are running or hold keys.
struct Load {
  uint64_t operations = 0;
  uint64_t callers_operations = 0;
  uint64_t stored_bytes = 0;
  uint64_t unwritten_bytes = 0;  // The part of their windows that is still to come.
};

// What counts against one caller's quotas.
struct Usage {
  double compressions = 0;  // In the last 24 hours.
  uint64_t operations = 0;
};
using UsageByCaller = std::map<std::string, Usage>;

// Thread-safe. Each change is one durable transaction.
class OperationStore {
 public:
  using Records = std::vector<OperationRecord>;

  // An empty path gives a store in memory. Refuses a database from a newer release.
  static absl::StatusOr<std::unique_ptr<OperationStore>> Open(const std::string& path);

  // Replaces any record with the same id, and charges its caller. `spec` must hold no seeds.
  absl::Status Put(const OperationRecord& record, const v1::KeySpec& spec, const Claim& claim,
                   double compressions);

  // A claim is kept while its operation runs or holds keys. Otherwise, and for an operation from a
  // version 1 database, it has only what the record says.
  absl::Status PutClaim(const std::string& id, const Claim& claim);
  absl::StatusOr<Claim> ClaimOf(const OperationRecord& record);

  // NotFound, too, if it is another caller's.
  absl::StatusOr<OperationRecord> Find(const std::string& caller, const std::string& id);
  absl::StatusOr<std::optional<OperationRecord>> FindRequest(const std::string& caller,
                                                             const std::string& request_id);
  absl::StatusOr<Records> List(const std::string& caller, int64_t before_serial, uint64_t most);
  // The same two across all callers, for an admin.
  absl::StatusOr<OperationRecord> FindOfAnyCaller(const std::string& id);
  absl::StatusOr<Records> ListOfAllCallers(int64_t before_serial, uint64_t most);
  absl::StatusOr<Records> Running();
  absl::StatusOr<v1::KeySpec> SpecOf(const std::string& id);
  absl::StatusOr<Load> LoadWith(const std::string& caller);

  // Appends keys to a running operation, which succeeds with its last one.
  absl::Status AddResults(const std::string& id, const std::vector<v1::Key>& keys);
  absl::Status ReadResults(const std::string& id, uint64_t first, uint64_t most,
                           google::protobuf::RepeatedPtrField<v1::Key>& keys);
  absl::Status Acknowledge(const std::string& id, uint64_t count);

  // After the database was copied or restored, ReadResults refuses the keys that were waiting in
  // it. These give the ids of their operations, and let them go.
  absl::StatusOr<std::vector<std::string>> Withheld();
  absl::Status ReleaseWithheld();

  // Ends a running operation. Its ready keys stay.
  absl::Status Fail(const std::string& id, const absl::Status& reason);
  // Ends one that is running or holds keys, and destroys those.
  absl::Status Discard(const std::string& id, v1::Operation::State state,
                       const absl::Status& reason);

  // Acknowledge and Discard put keys out of reach at once, but may leave rows for this to delete.
  absl::Status Sweep();
  // Sweeps, empties the log, which has old versions of the rows, and gives free pages back to the
  // disk. After a failed change, it also finds out whether writing works again.
  absl::Status Tidy();

  // Those whose keys have waited too long. Also forgets old tombstones and quota.
  absl::StatusOr<Records> FindExpired(const Limits& limits);

  absl::StatusOr<double> SpentInLastDay(const std::string& caller);
  absl::StatusOr<UsageByCaller> UsageOfAllCallers();
  absl::Status Spend(const std::string& caller, double compressions);

  absl::Status CopyTo(const std::string& path);

 private:
  explicit OperationStore(Database database) : database_(std::move(database)) {}

  absl::StatusOr<Records> Select(const std::string& condition,
                                 std::initializer_list<Database::Value> values);

  absl::Status Destroy(const std::string& id, const std::string& update,
                       std::initializer_list<Database::Value> values);

  // These need the lock.
  absl::Status Change(const std::function<absl::Status()>& body);
  absl::Status SweepSome(const std::string& id, const std::function<absl::Status()>& first);
  absl::Status WriteClaim(const std::string& id, const Claim& claim);
  absl::Status WriteSpending(const std::string& caller, double compressions);

  std::mutex mutex_;
  Database database_;
  std::optional<RestoreGuard> guard_;  // Unless the database is in memory.
  absl::Status health_;
  std::set<std::string> unswept_;
  bool log_has_destroyed_keys_ = true;
};

}  // namespace keygrove
