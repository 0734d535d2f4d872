#include "service/operations/operations.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "engine/key_layout.h"
#include "rpc/durations.h"
#include "service/messages.h"

namespace keygrove {
namespace {

absl::Status CheckRoom(const Load& load, uint64_t stored_bytes, const Grant& grant,
                       const Limits& limits) {
  if (load.operations >= limits.operations || load.callers_operations >= grant.max_operations) {
    const bool own = load.operations < limits.operations;
    return absl::ResourceExhaustedError(
        absl::StrCat(own ? "this caller" : "the server", " is at its limit of ",
                     own ? grant.max_operations : limits.operations,
                     " requests that are running or hold unacknowledged keys; try again later"));
  }
  if (load.stored_bytes + stored_bytes > limits.stored_bytes) {
    return absl::ResourceExhaustedError(absl::StrCat("the server is at its limit of ",
                                                     limits.stored_bytes,
                                                     " bytes of stored results; try again later"));
  }
  return absl::OkStatus();
}

}  // namespace

v1::Operation ToMessage(const OperationRecord& record) {
  v1::Operation message;
  message.set_id(record.id);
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
  return message;
}

absl::StatusOr<std::string> NewOperationId() {
  KG_ASSIGN_OR_RETURN(const SecretBytes random, SecretBytes::Random(16));
  return ToHex(random.Reveal());
}

Operations::Operations(Engine& engine, std::unique_ptr<OperationStore> store,
                       std::optional<KeyPair> issuer, const Limits& limits)
    : engine_(engine), store_(std::move(store)), issuer_(std::move(issuer)), limits_(limits) {}

absl::Status Operations::Resume() {
  KG_ASSIGN_OR_RETURN(const OperationStore::Records records, store_->Running());
  for (const OperationRecord& record : records) {
    const absl::Status status = ResumeOne(record);
    if (!status.ok()) KG_RETURN_IF_ERROR(store_->Fail(record.id, status));
  }
  return absl::OkStatus();
}

absl::Status Operations::ResumeOne(const OperationRecord& record) {
  KG_ASSIGN_OR_RETURN(const v1::KeySpec spec, store_->SpecOf(record.id));
  if (spec.has_seeds()) {
    return absl::AbortedError("the server restarted, and it never stores seeds; submit again");
  }
  KG_ASSIGN_OR_RETURN(Job job, Job::Take(spec));
  job.order.count -= record.keys_ready;
  job.order.deadline = record.deadline;
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Generation> generation, engine_.Start(std::move(job.order)));
  StartPump(record, std::move(generation), std::move(job.packer));
  return absl::OkStatus();
}

absl::StatusOr<OperationRecord> Operations::Submit(const std::string& caller, const Grant& grant,
                                                   const v1::SubmitRequest& request,
                                                   const std::string& digest, Job job) {
  // Self-tests and sizes can take a while, and no other caller should wait for them.
  // A failure shows again in Admit, and must not keep a retry from its operation.
  engine_.RouteFor(job.order).IgnoreError();
  const uint64_t key_bytes = job.packer.SealedBytes(job.order);

  const std::scoped_lock lock(admission_mutex_);
  KG_ASSIGN_OR_RETURN(const auto known, store_->FindRequest(caller, request.request_id()));
  if (known.has_value() && known->request_digest != digest) {
    return absl::AlreadyExistsError("that request id was used for another spec or recipient");
  }
  if (known.has_value() && !absl::IsAborted(known->error)) return *known;

  OperationRecord record;
  KG_ASSIGN_OR_RETURN(record.id, known.has_value() ? known->id : NewOperationId());
  record.caller = caller;
  record.request_id = request.request_id();
  record.request_digest = digest;
  record.params = job.order.params.name;
  record.keys_total = job.order.count;
  record.key_bytes = key_bytes;
  record.window = std::clamp<uint64_t>(limits_.window_bytes / key_bytes, 1, limits_.window_keys);
  record.submitted = absl::Now();
  if (request.has_timeout()) record.deadline = record.submitted + FromMessage(request.timeout());
  job.order.deadline = record.deadline;
  const uint64_t stored_bytes = std::min(record.window, record.keys_total) * key_bytes;
  KG_ASSIGN_OR_RETURN(auto generation, Admit(caller, grant, std::move(job.order), stored_bytes));
  KG_RETURN_IF_ERROR(store_->Put(record, request.spec()));
  StartPump(record, std::move(generation), std::move(job.packer));
  return record;
}

absl::Status Operations::RunTransient(const std::string& caller, const Grant& grant, Order order,
                                      const std::function<absl::Status(Generation&)>& use) {
  KG_RETURN_IF_ERROR(engine_.RouteFor(order).status());
  std::unique_lock admission(admission_mutex_);
  KG_ASSIGN_OR_RETURN(const auto generation, Admit(caller, grant, std::move(order), 0));
  std::unique_lock lock(mutex_);
  const auto entry = transient_callers_.insert(caller);
  lock.unlock();
  admission.unlock();
  const absl::Cleanup forget = [&] {
    lock.lock();
    transient_callers_.erase(entry);
  };
  return use(*generation);
}

absl::StatusOr<Load> Operations::LoadWith(const std::string& caller) {
  KG_ASSIGN_OR_RETURN(Load load, store_->LoadWith(caller));
  const std::scoped_lock lock(mutex_);
  load.operations += transient_callers_.size();
  load.callers_operations += transient_callers_.count(caller);
  return load;
}

absl::StatusOr<std::unique_ptr<Generation>> Operations::Admit(const std::string& caller,
                                                              const Grant& grant, Order order,
                                                              uint64_t stored_bytes) {
  if (draining_) return absl::UnavailableError("the server is stopping");
  KG_ASSIGN_OR_RETURN(const Load load, LoadWith(caller));
  KG_RETURN_IF_ERROR(CheckRoom(load, stored_bytes, grant, limits_));
  const double cost = CompressionsOf(order);
  KG_ASSIGN_OR_RETURN(const double spent, store_->SpentInLastDay(caller));
  if (spent + cost > grant.compressions_per_day) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the request takes ", cost, " compressions, but the caller's quota is ",
        grant.compressions_per_day, " and it has spent ", spent, " in the last 24 hours"));
  }
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Generation> generation, engine_.Start(std::move(order)));
  KG_RETURN_IF_ERROR(store_->Spend(caller, cost));
  return generation;
}

void Operations::StartPump(const OperationRecord& record, std::unique_ptr<Generation> generation,
                           Packer packer) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(pumps_, [](const auto& entry) { return entry.second->finished(); });
  pumps_[record.id] =
      std::make_shared<Pump>(*store_, issuer_, record, std::move(generation), std::move(packer));
}

std::shared_ptr<Pump> Operations::FindPump(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto entry = pumps_.find(id);
  return entry == pumps_.end() ? nullptr : entry->second;
}

void Operations::Await(const std::string& id, uint64_t index, absl::Duration timeout) {
  if (const std::shared_ptr<Pump> pump = FindPump(id)) pump->Await(index, timeout);
}

absl::Status Operations::Acknowledge(const std::string& id, uint64_t count) {
  KG_RETURN_IF_ERROR(store_->Acknowledge(id, count));
  if (const std::shared_ptr<Pump> pump = FindPump(id)) pump->NoteAcknowledged(count);
  return absl::OkStatus();
}

absl::Status Operations::Discard(const std::string& id, v1::Operation::State state,
                                 const absl::Status& reason) {
  const std::scoped_lock lock(admission_mutex_);
  KG_RETURN_IF_ERROR(store_->Discard(id, state, reason));
  if (const std::shared_ptr<Pump> pump = FindPump(id)) pump->Stop();
  return absl::OkStatus();
}

absl::Status Operations::Cancel(const std::string& id) {
  return Discard(id, v1::Operation::STATE_CANCELLED,
                 absl::CancelledError("the operation was cancelled"));
}

absl::StatusOr<OperationStore::Records> Operations::Expire() {
  KG_ASSIGN_OR_RETURN(OperationStore::Records records, store_->FindExpired(limits_));
  for (const OperationRecord& record : records) {
    KG_RETURN_IF_ERROR(
        Discard(record.id, v1::Operation::STATE_EXPIRED,
                absl::DeadlineExceededError(
                    "the operation's keys were not acknowledged in time, and expired")));
  }
  return records;
}

v1::Operation Operations::Describe(const OperationRecord& record) {
  v1::Operation message = ToMessage(record);
  const std::shared_ptr<Pump> pump = record.running() ? FindPump(record.id) : nullptr;
  if (pump != nullptr) pump->Describe(*message.mutable_progress());
  return message;
}

}  // namespace keygrove
