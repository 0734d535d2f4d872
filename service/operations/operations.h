// Takes on requests for keys within the limits and quotas, and runs the long-lived ones.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "engine/engine.h"
#include "service/access/policy.h"
#include "service/operations/pump.h"
#include "service/operations/store.h"

namespace keygrove {

v1::Operation ToMessage(const OperationRecord& record);

absl::StatusOr<std::string> NewOperationId();

// Thread-safe.
class Operations {
 public:
  Operations(Engine& engine, std::unique_ptr<OperationStore> store, std::optional<KeyPair> issuer,
             const Limits& limits);

  // Goes on with the operations that were running when the last server stopped. Their unfinished
  // keys start again from new seeds.
  absl::Status Resume();

  // `digest` binds the request id to the request. The request must hold no seeds any more.
  absl::StatusOr<OperationRecord> Submit(const std::string& caller, const Grant& grant,
                                         const v1::SubmitRequest& request,
                                         const std::string& digest, Job job);

  // Work that lasts only as long as `use` runs.
  absl::Status RunTransient(const std::string& caller, const Grant& grant, Order order,
                            const std::function<absl::Status(Generation&)>& use);

  // Returns once key `index` is stored, the operation has ended or `timeout` has passed.
  void Await(const std::string& id, uint64_t index, absl::Duration timeout);
  absl::Status Acknowledge(const std::string& id, uint64_t count);
  absl::Status Cancel(const std::string& id);
  v1::Operation Describe(const OperationRecord& record);

  // Destroys the keys that have waited too long, and returns their operations.
  absl::StatusOr<OperationStore::Records> Expire();

  // From now on, only retries of known requests are taken.
  void Drain() { draining_ = true; }
  bool draining() const { return draining_; }

  absl::StatusOr<Load> load() { return LoadWith(""); }
  OperationStore& store() { return *store_; }
  const std::optional<KeyPair>& issuer() const { return issuer_; }

 private:
  absl::StatusOr<Load> LoadWith(const std::string& caller);
  absl::StatusOr<std::unique_ptr<Generation>> Admit(const std::string& caller, const Grant& grant,
                                                    Order order, uint64_t stored_bytes);
  absl::Status ResumeOne(const OperationRecord& record);
  void StartPump(const OperationRecord& record, std::unique_ptr<Generation> generation,
                 Packer packer);
  std::shared_ptr<Pump> FindPump(const std::string& id);
  absl::Status Discard(const std::string& id, v1::Operation::State state,
                       const absl::Status& reason);

  Engine& engine_;
  const std::unique_ptr<OperationStore> store_;
  const std::optional<KeyPair> issuer_;
  const Limits limits_;
  std::atomic<bool> draining_ = false;

  std::mutex admission_mutex_;  // Makes checking a limit and counting against it one step.
  std::mutex mutex_;
  std::multiset<std::string> transient_callers_;
  std::map<std::string, std::shared_ptr<Pump>> pumps_;
};

}  // namespace keygrove
