// Starts requests for keys once they are admitted and recorded, and runs the long-lived ones.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/engine.h"
#include "service/access/claim.h"
#include "service/operations/admission.h"
#include "service/operations/pump.h"
#include "service/operations/store.h"

namespace keygrove {

absl::StatusOr<std::string> NewOperationId();

// Thread-safe.
class Operations {
 public:
  // Writes the audit record of what is about to happen to operation `id`. After an error, nothing
  // does.
  using Recorder = std::function<absl::Status(const std::string& id)>;

  Operations(Engine& engine, std::unique_ptr<OperationStore> store, DiskRoom& disk,
             IssuerSource issuer, const Limits& limits);

  // Takes over the operations that were running when the last server stopped. They wait for
  // StartWaiting, so that their rights can be checked first.
  absl::Status Recover();
  // Those that find no thread or memory go on waiting. Unfinished keys start from new seeds.
  absl::Status StartWaiting();

  // `digest` binds the request id to the request. The request must hold no seeds any more.
  absl::StatusOr<OperationRecord> Submit(const Claim& claim, const Grant& grant,
                                         const v1::SubmitRequest& request,
                                         const std::string& digest, Job job,
                                         const Recorder& record_start);

  // Work that lasts only as long as `use` runs.
  absl::Status RunTransient(const std::string& caller, const Grant& grant, Job& job,
                            const std::function<absl::Status()>& record_start,
                            const std::function<absl::Status(Generation&, const Needs&)>& use);

  // Returns once key `index` is stored, the operation has ended or `timeout` has passed.
  void Await(const std::string& id, uint64_t index, absl::Duration timeout);
  absl::Status Acknowledge(const std::string& id, uint64_t count);
  absl::Status Cancel(const std::string& id,
                      std::string_view reason = "the operation was cancelled");
  v1::Operation Describe(const OperationRecord& record);

  // Fails each running operation for which `check` gives an error. Its ready keys stay, for a
  // caller who has the right again, until they expire.
  void Review(const std::function<absl::Status(const std::string& id, const Claim&)>& check);

  // Destroys the keys that have waited too long.
  absl::Status Expire(const std::function<absl::Status(const OperationRecord&)>& record_expiry);

  // Removes destroyed keys from the database's files. An error while those cannot be written.
  absl::Status Tidy();

  // An error while new work would be refused, or running work cannot store its keys.
  absl::Status Readiness();

  // From now on, only retries of known requests are taken.
  void Drain() { draining_ = true; }

  absl::StatusOr<Load> load() { return admission_.LoadWith(""); }
  Admission& admission() { return admission_; }
  OperationStore& store() { return *store_; }
  std::optional<KeyPair> issuer() const { return issuer_(); }

 private:
  // An operation that the store has as running.
  struct Live {
    Claim claim;
    std::shared_ptr<Pump> pump = nullptr;     // Null while it waits to be started.
    absl::Status failure = absl::OkStatus();  // Why it must not go on.
    uint64_t keys_acknowledged = 0;
  };

  absl::Status CheckNotDraining() const;
  absl::StatusOr<Needs> NeedsOf(const Job& job);
  absl::Status Rebind(const std::string& id, const Claim& claim);
  absl::Status StartOne(const std::string& id);
  absl::Status Restart(const OperationRecord& record, Job job, const Needs& needs);
  absl::Status FailWaiting(const std::string& id, const absl::Status& reason);
  std::optional<Live> Find(const std::string& id);
  std::shared_ptr<Pump> FindPump(const std::string& id);
  absl::Status Discard(const std::string& id, v1::Operation::State state,
                       const absl::Status& reason);
  absl::Status Freeing(const std::function<absl::Status()>& write);

  Engine& engine_;
  const std::unique_ptr<OperationStore> store_;
  DiskRoom& disk_;
  const IssuerSource issuer_;
  const Limits limits_;
  Admission admission_;
  std::atomic<bool> draining_ = false;

  // Makes checking a limit and counting against it one step. An operation starts, or is discarded,
  // only under it.
  std::mutex admission_mutex_;
  std::mutex mutex_;
  std::map<std::string, Live> live_;
};

}  // namespace keygrove
