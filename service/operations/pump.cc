#include "service/operations/pump.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "service/log.h"
#include "service/messages.h"

namespace keygrove {
namespace {

constexpr std::chrono::seconds kPoll(1);

// Keys that come this close together share a transaction.
constexpr std::chrono::milliseconds kGathering(25);

}  // namespace

absl::StatusOr<std::vector<v1::Key>> PackReadyKeys(Generation& generation, uint64_t first,
                                                   uint64_t most, uint64_t offset,
                                                   const Packer& packer,
                                                   const std::optional<KeyPair>& issuer) {
  std::vector<v1::Key> keys;
  uint64_t bytes = 0;
  for (const auto& key : generation.Keys(first, std::min(most, kKeysPerMessage))) {
    if (bytes >= kBytesPerMessage) break;
    KG_ASSIGN_OR_RETURN(v1::Key packed, packer.Pack(*key, offset + key->index, issuer));
    bytes += keys.emplace_back(std::move(packed)).ByteSizeLong();
  }
  return keys;
}

Pump::Pump(OperationStore& store, const std::optional<KeyPair>& issuer, OperationRecord record,
           std::unique_ptr<Generation> generation, Packer packer)
    : store_(store),
      issuer_(issuer),
      start_(std::move(record)),
      generation_(std::move(generation)),
      packer_(std::move(packer)),
      keys_ready_(start_.keys_ready),
      keys_acknowledged_(start_.keys_acknowledged),
      thread_([this] { Run(); }) {}

Pump::~Pump() {
  Stop();
  thread_.join();
}

void Pump::Stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  generation_->Cancel();
}

void Pump::Run() {
  const absl::Status status = MoveKeys();
  generation_->Cancel();
  if (!status.ok() && !absl::IsCancelled(status)) {
    LogError("operation_failed", status, {{"operation", start_.id}});
    Persist([&] { return store_.Fail(start_.id, status); }).IgnoreError();
  }
  const std::scoped_lock lock(mutex_);
  finished_ = true;
  changed_.notify_all();
}

absl::Status Pump::MoveKeys() {
  const uint64_t offset = start_.keys_ready;
  for (uint64_t next = 0; offset + next < start_.keys_total;) {
    std::unique_lock lock(mutex_);
    const auto room = [&] { return keys_acknowledged_ + start_.window - keys_ready_; };
    changed_.wait_for(lock, kPoll, [&] { return stopping_ || room() > 0; });
    if (stopping_) return absl::CancelledError("");
    const uint64_t most = room();
    lock.unlock();

    const Progress progress = generation_->Await(next, absl::FromChrono(kPoll));
    KG_ASSIGN_OR_RETURN(const std::vector<v1::Key> keys,
                        PackReadyKeys(*generation_, next, most, offset, packer_, issuer_));
    if (keys.empty()) {
      if (next >= progress.keys_ready) KG_RETURN_IF_ERROR(progress.status);
      if (absl::Now() > start_.deadline) return DeadlinePassed();
      continue;
    }
    KG_RETURN_IF_ERROR(Persist([&] { return store_.AddResults(start_.id, keys); }));
    next += keys.size();
    generation_->Release(next);

    lock.lock();
    keys_ready_ = offset + next;
    changed_.notify_all();
    if (next >= progress.keys_ready && keys_ready_ < start_.keys_total) {
      changed_.wait_for(lock, kGathering, [&] { return stopping_; });
    }
  }
  return absl::OkStatus();
}

absl::Status Pump::Persist(const std::function<absl::Status()>& write) {
  for (bool first = true;; first = false) {
    absl::Status status = write();
    if (!absl::IsUnavailable(status)) return status;
    if (first) LogError("operation_paused", status, {{"operation", start_.id}});
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, kPoll, [&] { return stopping_; })) return absl::CancelledError("");
  }
}

void Pump::NoteAcknowledged(uint64_t count) {
  const std::scoped_lock lock(mutex_);
  keys_acknowledged_ = std::max(keys_acknowledged_, count);
  changed_.notify_all();
}

void Pump::Await(uint64_t index, absl::Duration timeout) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, absl::ToChronoNanoseconds(timeout),
                    [&] { return finished_ || keys_ready_ > index; });
}

bool Pump::finished() {
  const std::scoped_lock lock(mutex_);
  return finished_;
}

void Pump::Describe(v1::Progress& progress) {
  const Progress own = generation_->progress();
  progress.set_fraction_done((static_cast<double>(start_.keys_ready) +
                              own.fraction_done * static_cast<double>(own.keys_total)) /
                             static_cast<double>(start_.keys_total));
  *progress.mutable_time_left() = ToMessage(own.time_left);
}

}  // namespace keygrove
