#include "service/operations/operations.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "engine/plans/key_layout.h"
#include "engine/schedule/window.h"
#include "rpc/durations.h"
#include "service/generation/messages.h"

namespace keygrove {

absl::StatusOr<std::string> NewOperationId() {
  KG_ASSIGN_OR_RETURN(const SecretBytes random, SecretBytes::Random(16));
  return ToHex(random.Reveal());
}

Operations::Operations(Engine& engine, std::unique_ptr<OperationStore> store, DiskRoom& disk,
                       IssuerSource issuer, const Limits& limits)
    : engine_(engine),
      store_(std::move(store)),
      disk_(disk),
      issuer_(std::move(issuer)),
      limits_(limits),
      admission_(*store_, disk_, limits_) {}

absl::Status Operations::Recover() {
  KG_ASSIGN_OR_RETURN(const OperationStore::Records records, store_->Running());
  for (const OperationRecord& record : records) {
    KG_ASSIGN_OR_RETURN(Claim claim, store_->ClaimOf(record));
    const std::scoped_lock lock(mutex_);
    live_[record.id] = {std::move(claim)};
  }
  return absl::OkStatus();
}

absl::Status Operations::StartWaiting() {
  std::vector<std::string> waiting;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, live] : live_) {
      if (live.pump == nullptr) waiting.push_back(id);
    }
  }
  absl::Status status;
  for (const std::string& id : waiting) status.Update(StartOne(id));
  return status;
}

// An error of the store, or a lack of room, may pass, and so leaves the operation waiting.
absl::Status Operations::StartOne(const std::string& id) {
  const std::scoped_lock lock(admission_mutex_);
  const std::optional<Live> live = Find(id);
  if (!live.has_value() || live->pump != nullptr) return absl::OkStatus();
  if (!live->failure.ok()) return FailWaiting(id, live->failure);
  KG_ASSIGN_OR_RETURN(const OperationRecord record, store_->Find(live->claim.caller, id));
  const absl::StatusOr<v1::KeySpec> spec = store_->SpecOf(id);
  if (absl::IsUnavailable(spec.status())) return spec.status();
  if (spec.ok() && spec->has_seeds()) {
    return FailWaiting(
        id, absl::AbortedError("the server restarted, and it never stores seeds; submit again"));
  }
  absl::StatusOr<Job> job = spec.ok() ? Job::Take(*spec) : spec.status();
  if (!job.ok()) return FailWaiting(id, job.status());
  job->packer.NameRequest(record.caller, *spec, job->order);
  job->order.count -= record.keys_ready;
  job->order.deadline = record.deadline;
  const absl::StatusOr<Needs> needs = NeedsOf(*job);
  if (!needs.ok()) return FailWaiting(id, needs.status());
  return Restart(record, *std::move(job), *needs);
}

absl::Status Operations::Restart(const OperationRecord& record, Job job, const Needs& needs) {
  std::vector<std::string> recipients = job.packer.Recipients();
  KG_ASSIGN_OR_RETURN(const Admission::Lease memory, admission_.Readmit(needs.memory));
  KG_ASSIGN_OR_RETURN(const std::shared_ptr<Pump> pump,
                      Pump::Create(*store_, disk_, issuer_, record, std::move(job.packer), memory));
  job.order.max_window = memory->keys;
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Generation> generation, engine_.Start(std::move(job.order)));
  pump->Begin(std::move(generation));
  const std::scoped_lock lock(mutex_);
  Live& live = live_.at(record.id);
  live.pump = pump;
  live.claim.keys.recipients = std::move(recipients);  // Version 1 has them only in the spec.
  // Either may have come since the record was read.
  pump->NoteAcknowledged(live.keys_acknowledged);
  if (!live.failure.ok()) pump->Fail(live.failure);
  return absl::OkStatus();
}

absl::Status Operations::FailWaiting(const std::string& id, const absl::Status& reason) {
  KG_RETURN_IF_ERROR(
      disk_.WithReserve(DiskRoom::Purpose::kOrdinary, [&] { return store_->Fail(id, reason); }));
  const std::scoped_lock lock(mutex_);
  live_.erase(id);
  return absl::OkStatus();
}

absl::StatusOr<Needs> Operations::NeedsOf(const Job& job) {
  const Order& order = job.order;
  KG_ASSIGN_OR_RETURN(const Route route, engine_.RouteFor(order));
  const KeyLayout layout(order);
  return Needs{CompressionsOf(order),
               {std::min(order.count, WindowFor(order, layout, route)), MemoryPerKey(order, layout),
                job.packer.SealedBytes(order)}};
}

absl::StatusOr<OperationRecord> Operations::Submit(const Claim& claim, const Grant& grant,
                                                   const v1::SubmitRequest& request,
                                                   const std::string& digest, Job job,
                                                   const Recorder& record_start) {
  // Self-tests and sizes can take a while, and no other caller should wait for them. A failure must
  // not keep a retry from its operation.
  const std::unique_lock turn = admission_.TakeTurnToMeasure(job.order);
  absl::StatusOr<Needs> needs = NeedsOf(job);

  std::unique_lock admission(admission_mutex_);
  KG_ASSIGN_OR_RETURN(const auto known, store_->FindRequest(claim.caller, request.request_id()));
  if (known.has_value() && known->request_digest != digest) {
    return absl::AlreadyExistsError("that request id was used for another spec or recipient");
  }
  if (known.has_value() && !absl::IsAborted(known->error)) {
    admission.unlock();
    KG_RETURN_IF_ERROR(record_start(known->id));
    KG_RETURN_IF_ERROR(Rebind(known->id, claim));
    return *known;
  }
  KG_RETURN_IF_ERROR(CheckNotDraining());
  KG_RETURN_IF_ERROR(needs.status());

  OperationRecord record;
  KG_ASSIGN_OR_RETURN(record.id, known.has_value() ? known->id : NewOperationId());
  record.caller = claim.caller;
  record.request_id = request.request_id();
  record.request_digest = digest;
  record.params = job.order.params.name;
  record.keys_total = job.order.count;
  record.key_bytes = needs->memory.sealed_bytes;
  record.window =
      std::clamp<uint64_t>(limits_.window_bytes / record.key_bytes, 1, limits_.window_keys);
  record.submitted = absl::Now();
  if (request.has_timeout()) record.deadline = record.submitted + FromMessage(request.timeout());
  needs->stored_bytes = std::min(record.window, record.keys_total) * record.key_bytes;

  // Whatever can run out is taken first, and until Begin an error gives it all back.
  KG_ASSIGN_OR_RETURN(const Admission::Lease memory,
                      admission_.AdmitOperation(claim.caller, grant, *needs));
  KG_ASSIGN_OR_RETURN(const std::shared_ptr<Pump> pump,
                      Pump::Create(*store_, disk_, issuer_, record, std::move(job.packer), memory));
  std::map<std::string, Live> entry = {{record.id, {claim, pump}}};
  KG_RETURN_IF_ERROR(record_start(record.id));
  job.order.deadline = record.deadline;
  job.order.max_window = memory->keys;
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Generation> generation, engine_.Start(std::move(job.order)));
  KG_RETURN_IF_ERROR(store_->Put(record, request.spec(), claim, needs->compressions));
  const std::scoped_lock lock(mutex_);
  pump->Begin(std::move(generation));
  live_.erase(record.id);
  live_.merge(entry);
  return record;
}

// So a caller who has renewed its certificate keeps its operation when the old one ends.
absl::Status Operations::Rebind(const std::string& id, const Claim& claim) {
  const std::optional<Live> live = Find(id);
  if (!live.has_value() || live->claim.chain == claim.chain) return absl::OkStatus();
  KG_RETURN_IF_ERROR(store_->PutClaim(id, claim));
  const std::scoped_lock lock(mutex_);
  if (live_.contains(id)) live_.at(id).claim = claim;
  return absl::OkStatus();
}

absl::Status Operations::RunTransient(
    const std::string& caller, const Grant& grant, Job& job,
    const std::function<absl::Status()>& record_start,
    const std::function<absl::Status(Generation&, const Needs&)>& use) {
  std::unique_lock turn = admission_.TakeTurnToMeasure(job.order);
  KG_RETURN_IF_ERROR(admission_.CheckStreamMemory());
  KG_ASSIGN_OR_RETURN(const Needs needs, NeedsOf(job));
  std::unique_lock admission(admission_mutex_);
  KG_RETURN_IF_ERROR(CheckNotDraining());
  KG_ASSIGN_OR_RETURN(const Admission::Lease memory,
                      admission_.AdmitGenerate(caller, grant, needs));
  KG_RETURN_IF_ERROR(record_start());
  job.order.max_window = memory->keys;
  KG_ASSIGN_OR_RETURN(const auto generation, engine_.Start(std::move(job.order)));
  KG_RETURN_IF_ERROR(store_->Spend(caller, needs.compressions));
  admission.unlock();
  turn = {};
  return use(*generation, needs);
}

absl::Status Operations::CheckNotDraining() const {
  return draining_ ? absl::UnavailableError("the server is stopping") : absl::OkStatus();
}

std::optional<Operations::Live> Operations::Find(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto entry = live_.find(id);
  return entry == live_.end() ? std::nullopt : std::optional(entry->second);
}

std::shared_ptr<Pump> Operations::FindPump(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto entry = live_.find(id);
  return entry == live_.end() ? nullptr : entry->second.pump;
}

void Operations::Await(const std::string& id, uint64_t index, absl::Duration timeout) {
  if (const std::shared_ptr<Pump> pump = FindPump(id)) {
    pump->Await(index, timeout);
  } else if (Find(id).has_value()) {
    absl::SleepFor(timeout);
  }
}

absl::Status Operations::Freeing(const std::function<absl::Status()>& write) {
  return disk_.WithReserve(DiskRoom::Purpose::kFreeing, write);
}

absl::Status Operations::Acknowledge(const std::string& id, uint64_t count) {
  KG_RETURN_IF_ERROR(Freeing([&] { return store_->Acknowledge(id, count); }));
  Freeing([&] { return store_->Sweep(); }).IgnoreError();  // Tidy tries again, and reports.
  const std::scoped_lock lock(mutex_);
  if (const auto entry = live_.find(id); entry != live_.end()) {
    Live& live = entry->second;
    live.keys_acknowledged = std::max(live.keys_acknowledged, count);
    if (live.pump != nullptr) live.pump->NoteAcknowledged(count);
  }
  return absl::OkStatus();
}

absl::Status Operations::Discard(const std::string& id, v1::Operation::State state,
                                 const absl::Status& reason) {
  std::unique_lock admission(admission_mutex_);
  KG_RETURN_IF_ERROR(Freeing([&] { return store_->Discard(id, state, reason); }));
  if (const std::shared_ptr<Pump> pump = FindPump(id)) {
    pump->Stop();
  } else {
    const std::scoped_lock lock(mutex_);
    live_.erase(id);
  }
  admission.unlock();
  Freeing([&] { return store_->Sweep(); }).IgnoreError();  // Tidy tries again, and reports.
  return absl::OkStatus();
}

absl::Status Operations::Cancel(const std::string& id, std::string_view reason) {
  return Discard(id, v1::Operation::STATE_CANCELLED, absl::CancelledError(reason));
}

void Operations::Review(
    const std::function<absl::Status(const std::string& id, const Claim&)>& check) {
  std::unique_lock lock(mutex_);
  std::erase_if(live_, [](const auto& entry) {
    return entry.second.pump != nullptr && entry.second.pump->finished();
  });
  const std::map<std::string, Live> all = live_;
  lock.unlock();
  for (const auto& [id, then] : all) {
    const absl::Status verdict = then.failure.ok() ? check(id, then.claim) : absl::OkStatus();
    const std::scoped_lock failing(mutex_);
    if (verdict.ok() || !live_.contains(id)) continue;
    Live& live = live_.at(id);
    live.failure = verdict;
    if (live.pump != nullptr) live.pump->Fail(verdict);
  }
}

absl::Status Operations::Expire(
    const std::function<absl::Status(const OperationRecord&)>& record_expiry) {
  OperationStore::Records records;
  KG_RETURN_IF_ERROR(Freeing([&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(records, store_->FindExpired(limits_));
    return absl::OkStatus();
  }));
  for (const OperationRecord& record : records) {
    KG_RETURN_IF_ERROR(record_expiry(record));
    KG_RETURN_IF_ERROR(
        Discard(record.id, v1::Operation::STATE_EXPIRED,
                absl::DeadlineExceededError(
                    "the operation's keys were not acknowledged in time, and expired")));
  }
  return absl::OkStatus();
}

absl::Status Operations::Tidy() {
  return Freeing([&] { return store_->Tidy(); });
}

absl::Status Operations::Readiness() {
  KG_RETURN_IF_ERROR(CheckNotDraining());
  KG_RETURN_IF_ERROR(admission_.Readiness());
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, live] : live_) {
    if (live.pump != nullptr) KG_RETURN_IF_ERROR(live.pump->health());
  }
  return absl::OkStatus();
}

v1::Operation Operations::Describe(const OperationRecord& record) {
  v1::Operation message;
  message.set_id(record.id);
  message.set_caller(record.caller);
  message.set_request_id(record.request_id);
  message.set_params(record.params);
  message.set_state(record.state);
  message.set_error_code(record.error.raw_code());
  message.set_error_message(record.error.message());
  *message.mutable_submit_time() = google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(
      absl::ToUnixMicros(record.submitted));
  const double fraction =
      static_cast<double>(record.keys_ready) / static_cast<double>(record.keys_total);
  *message.mutable_progress() =
      ToMessage(Progress{record.error, record.keys_total, record.keys_ready,
                         record.keys_acknowledged, record.window, fraction, absl::ZeroDuration()});
  const std::shared_ptr<Pump> pump = record.running() ? FindPump(record.id) : nullptr;
  if (pump != nullptr) pump->Describe(*message.mutable_progress());
  return message;
}

}  // namespace keygrove
