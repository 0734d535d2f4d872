// The thread that carries one operation's keys from the engine, sealed, into the store.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/engine.h"
#include "service/job.h"
#include "service/operations/store.h"

namespace keygrove {

// A message, or a transaction, takes keys until it has this many or this size.
inline constexpr uint64_t kKeysPerMessage = 128;
inline constexpr uint64_t kBytesPerMessage = 1 << 20;

// Seals up to `most` ready keys from `first` on, and numbers them from `offset + first`.
absl::StatusOr<std::vector<v1::Key>> PackReadyKeys(Generation& generation, uint64_t first,
                                                   uint64_t most, uint64_t offset,
                                                   const Packer& packer,
                                                   const std::optional<KeyPair>& issuer);

// Thread-safe.
class Pump {
 public:
  // `generation` makes the keys that `record` still lacks.
  Pump(OperationStore& store, const std::optional<KeyPair>& issuer, OperationRecord record,
       std::unique_ptr<Generation> generation, Packer packer);

  // Leaves the operation running in the store, for the next server to resume.
  ~Pump();
  void Stop();

  void NoteAcknowledged(uint64_t count);

  // Returns once key `index` is stored, the pump has finished or `timeout` has passed.
  void Await(uint64_t index, absl::Duration timeout);
  bool finished();

  // Fills in the fraction done and the time left.
  void Describe(v1::Progress& progress);

 private:
  void Run();
  absl::Status MoveKeys();
  // Tries again while the disk is unavailable.
  absl::Status Persist(const std::function<absl::Status()>& write);

  OperationStore& store_;
  const std::optional<KeyPair>& issuer_;
  const OperationRecord start_;
  const std::unique_ptr<Generation> generation_;
  const Packer packer_;

  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t keys_ready_;
  uint64_t keys_acknowledged_;
  bool stopping_ = false;
  bool finished_ = false;

  std::thread thread_;
};

}  // namespace keygrove
