// The thread that carries one operation's keys from the engine, sealed, into the store.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/engine.h"
#include "service/generation/job.h"
#include "service/operations/store.h"
#include "service/room/disk_room.h"
#include "service/room/memory_budget.h"

namespace keygrove {

// The key that signs sealed keys now, if there is one.
using IssuerSource = std::function<std::optional<KeyPair>()>;

// Thread-safe.
class Pump {
 public:
  // Takes a thread, or fails with ResourceExhausted. Nothing moves before Begin.
  static absl::StatusOr<std::shared_ptr<Pump>> Create(OperationStore& store, DiskRoom& disk,
                                                      const IssuerSource& issuer,
                                                      OperationRecord record, Packer packer,
                                                      MemoryBudget::Lease memory);

  // `generation` makes the keys that the record still lacks.
  void Begin(std::unique_ptr<Generation> generation);

  // Leaves the operation running in the store, for the next server to resume.
  ~Pump();
  void Stop();

  // Stops the work at once, and fails the operation in the store as soon as that can be written.
  void Fail(const absl::Status& reason);

  void NoteAcknowledged(uint64_t count);

  // Returns once key `index` is stored, the pump has finished or `timeout` has passed.
  void Await(uint64_t index, absl::Duration timeout);
  bool finished();
  // An error while it is paused because it cannot write.
  absl::Status health();

  // Fills in the fraction done and the time left.
  void Describe(v1::Progress& progress);

 private:
  Pump(OperationStore& store, DiskRoom& disk, const IssuerSource& issuer, OperationRecord record,
       Packer packer, MemoryBudget::Lease memory);

  void Run();
  absl::Status MoveKeys();
  absl::Status Store(const std::vector<v1::Key>& keys);
  // Tries again while the disk is full or unavailable, until `give_up` holds under the lock.
  absl::Status Persist(const std::function<absl::Status()>& write,
                       const std::function<bool()>& give_up);
  bool interrupted() const { return stopping_ || !failure_.ok(); }

  OperationStore& store_;
  DiskRoom& disk_;
  const IssuerSource& issuer_;
  const OperationRecord start_;
  const Packer packer_;
  MemoryBudget::Lease memory_;
  std::unique_ptr<Generation> generation_;  // Set once, before another thread can ask for it.

  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t keys_ready_;
  uint64_t keys_acknowledged_;
  absl::Status failure_;
  absl::Status health_;
  bool stopping_ = false;
  bool finished_ = false;

  std::thread thread_;
};

}  // namespace keygrove
