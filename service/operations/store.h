// The operations, their sealed results and the callers' spent quota, as SQLite keeps them.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "keygrove/v1/key_service.pb.h"
#include "service/limits.h"
#include "service/operations/database.h"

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
};

// Thread-safe. Each change is one durable transaction.
class OperationStore {
 public:
  using Records = std::vector<OperationRecord>;

  // An empty path gives a store in memory. Refuses a database from a newer release.
  static absl::StatusOr<std::unique_ptr<OperationStore>> Open(const std::string& path);

  // Replaces any record with the same id. `spec` must hold no seeds.
  absl::Status Put(const OperationRecord& record, const v1::KeySpec& spec);

  // NotFound, too, if it is another caller's.
  absl::StatusOr<OperationRecord> Find(const std::string& caller, const std::string& id);
  absl::StatusOr<std::optional<OperationRecord>> FindRequest(const std::string& caller,
                                                             const std::string& request_id);
  absl::StatusOr<Records> List(const std::string& caller, int64_t before_serial, uint64_t most);
  absl::StatusOr<Records> Running();
  absl::StatusOr<v1::KeySpec> SpecOf(const std::string& id);
  absl::StatusOr<Load> LoadWith(const std::string& caller);

  // Appends keys to a running operation, which succeeds with its last one.
  absl::Status AddResults(const std::string& id, const std::vector<v1::Key>& keys);
  absl::Status ReadResults(const std::string& id, uint64_t first, uint64_t most,
                           google::protobuf::RepeatedPtrField<v1::Key>& keys);
  absl::Status Acknowledge(const std::string& id, uint64_t count);

  // Ends a running operation. Its ready keys stay.
  absl::Status Fail(const std::string& id, const absl::Status& reason);
  // Ends one that is running or holds keys, and destroys those.
  absl::Status Discard(const std::string& id, v1::Operation::State state,
                       const absl::Status& reason);

  // Those whose keys have waited too long. Also forgets old tombstones and quota.
  absl::StatusOr<Records> FindExpired(const Limits& limits);

  absl::StatusOr<double> SpentInLastDay(const std::string& caller);
  absl::Status Spend(const std::string& caller, double compressions);

 private:
  explicit OperationStore(Database database) : database_(std::move(database)) {}

  absl::StatusOr<Records> Select(const std::string& condition,
                                 std::initializer_list<Database::Value> values);

  std::mutex mutex_;
  Database database_;
};

}  // namespace keygrove
