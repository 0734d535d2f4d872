#include "service/operations/pump.h"

#include <algorithm>
#include <new>
#include <system_error>

#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "service/generation/messages.h"
#include "service/log.h"
#include "service/room/spare.h"

namespace keygrove {
namespace {

constexpr std::chrono::seconds kPoll(1);

}  // namespace

Pump::Pump(OperationStore& store, DiskRoom& disk, const IssuerSource& issuer,
           OperationRecord record, Packer packer, MemoryBudget::Lease memory)
    : store_(store),
      disk_(disk),
      issuer_(issuer),
      start_(std::move(record)),
      packer_(std::move(packer)),
      memory_(std::move(memory)),
      keys_ready_(start_.keys_ready),
      keys_acknowledged_(start_.keys_acknowledged),
      thread_([this] { Run(); }) {}

absl::StatusOr<std::shared_ptr<Pump>> Pump::Create(OperationStore& store, DiskRoom& disk,
                                                   const IssuerSource& issuer,
                                                   OperationRecord record, Packer packer,
                                                   MemoryBudget::Lease memory) {
  try {
    return std::shared_ptr<Pump>(
        new Pump(store, disk, issuer, std::move(record), std::move(packer), std::move(memory)));
  } catch (const std::system_error&) {
    return OutOfThreads();
  }
}

void Pump::Begin(std::unique_ptr<Generation> generation) {
  const std::scoped_lock lock(mutex_);
  generation_ = std::move(generation);
  changed_.notify_all();
}

Pump::~Pump() {
  Stop();
  thread_.join();
}

void Pump::Stop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  if (generation_ != nullptr) generation_->Cancel();
}

void Pump::Fail(const absl::Status& reason) {
  const std::scoped_lock lock(mutex_);
  failure_ = reason;
  changed_.notify_all();
  generation_->Cancel();
}

void Pump::Run() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return stopping_ || generation_ != nullptr; });
  if (generation_ == nullptr) return;
  lock.unlock();

  absl::Status status = OutOfMemory();
  try {
    status = MoveKeys();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): `status` says so already.
  }
  generation_->Cancel();
  memory_.reset();

  lock.lock();
  if (absl::IsCancelled(status)) status = failure_;
  lock.unlock();
  if (!status.ok()) {
    LogError("operation_failed", status, {{"operation", start_.id}});
    const auto fail = [&] { return store_.Fail(start_.id, status); };
    Persist([&] { return disk_.WithReserve(DiskRoom::Purpose::kOrdinary, fail); },
            [&] { return stopping_; })
        .IgnoreError();
  }
  lock.lock();
  finished_ = true;
  changed_.notify_all();
}

absl::Status Pump::MoveKeys() {
  const uint64_t offset = start_.keys_ready;
  for (uint64_t next = 0; offset + next < start_.keys_total;) {
    std::unique_lock lock(mutex_);
    const auto room = [&] { return keys_acknowledged_ + start_.window - keys_ready_; };
    changed_.wait_for(lock, kPoll, [&] { return interrupted() || room() > 0; });
    if (interrupted()) return absl::CancelledError("");
    const uint64_t most = std::min(room(), KeysPerMessage(start_.key_bytes));
    lock.unlock();

    const Progress progress = generation_->AwaitSeveral(next, most, absl::FromChrono(kPoll));
    KG_ASSIGN_OR_RETURN(const std::vector<v1::Key> keys,
                        packer_.Pack(generation_->TakeKeys(next, most), offset, issuer_()));
    if (keys.empty()) {
      if (next >= progress.keys_ready) KG_RETURN_IF_ERROR(progress.status);
      if (absl::Now() > start_.deadline) return DeadlinePassed();
      continue;
    }
    KG_RETURN_IF_ERROR(Persist([&] { return Store(keys); }, [&] { return interrupted(); }));
    next += keys.size();
    generation_->Release(next);

    lock.lock();
    keys_ready_ = offset + next;
    changed_.notify_all();
  }
  return absl::OkStatus();
}

absl::Status Pump::Store(const std::vector<v1::Key>& keys) {
  // In the log and in the database. Keys must not take the last room, which the audit log needs.
  KG_RETURN_IF_ERROR(disk_.Check(2 * keys.size() * start_.key_bytes + kBytesPerMessage));
  return store_.AddResults(start_.id, keys);
}

absl::Status Pump::Persist(const std::function<absl::Status()>& write,
                           const std::function<bool()>& give_up) {
  for (bool first = true;; first = false) {
    absl::Status status = write();
    const bool may_pass = absl::IsUnavailable(status) || absl::IsResourceExhausted(status);
    if (may_pass && first) LogError("operation_paused", status, {{"operation", start_.id}});
    std::unique_lock lock(mutex_);
    health_ = may_pass ? status : absl::OkStatus();
    if (!may_pass) return status;
    if (changed_.wait_for(lock, kPoll, give_up)) return absl::CancelledError("");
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

absl::Status Pump::health() {
  const std::scoped_lock lock(mutex_);
  return finished_ ? absl::OkStatus() : health_;
}

void Pump::Describe(v1::Progress& progress) {
  const Progress own = generation_->progress();
  progress.set_fraction_done((static_cast<double>(start_.keys_ready) +
                              own.fraction_done * static_cast<double>(own.keys_total)) /
                             static_cast<double>(start_.keys_total));
  *progress.mutable_time_left() = ToMessage(own.time_left);
}

}  // namespace keygrove
