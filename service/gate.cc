#include "service/gate.h"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/server_context.h>

#include <new>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "service/access/connections.h"
#include "service/access/identity.h"
#include "service/log.h"
#include "service/room/spare.h"

namespace keygrove {
namespace {

std::string AuthProperty(const grpc::ServerContext& context, const std::string& name) {
  const std::vector<grpc::string_ref> values = context.auth_context()->FindPropertyValues(name);
  return values.empty() ? "" : std::string(values.front().data(), values.front().size());
}

}  // namespace

Call::Call(Gate& gate, grpc::ServerContext& context, std::string_view method)
    : gate_(gate), context_(context), claim_{"", "", std::string(method), {}} {}

bool Call::cancelled() const {
  if (context_.IsCancelled()) return true;
  const std::scoped_lock lock(gate_.mutex_);
  return !lost_right_.ok();
}

void Call::Note(std::string name, Field value) {
  notes_.emplace_back(std::move(name), std::move(value));
}

absl::Status Call::Enter() {
  if (gate_.access_ == nullptr) return Authorize();
  const Judge judge(gate_.access_->Current());
  KG_RETURN_IF_ERROR(Identify(*judge.rules().chains));
  return AuthorizeBy(judge);
}

absl::Status Call::Identify(ChainMemo& chains) {
  Note("peer", context_.peer());
  if (context_.peer().starts_with("unix:")) {
    claim_.caller = kLocalCaller;
    return absl::OkStatus();
  }
  const std::string own = AuthProperty(context_, GRPC_X509_PEM_CERT_PROPERTY_NAME);
  const absl::StatusOr<SharedChain> parsed = chains.Parse(own);
  if (!parsed.ok()) return absl::UnauthenticatedError("the caller showed no certificate");
  X509* certificate = (*parsed)->front().get();
  const std::string sent = AuthProperty(context_, GRPC_X509_PEM_CERT_CHAIN_PROPERTY_NAME);
  claim_.chain =
      own + (sent.empty() ? gate_.access_->listener().intermediates().Above(certificate) : sent);
  Note("serial", SerialOf(certificate));
  claim_.lacks_hybrid = !UsesOnlyHybrid(certificate);
  KG_ASSIGN_OR_RETURN(claim_.caller, CallerNameOf(certificate));
  return absl::OkStatus();
}

absl::Status Call::Authorize() {
  if (gate_.access_ == nullptr) {
    grant_ = Grant::Everything();
    policy_ = std::make_shared<const Policy>();
    return absl::OkStatus();
  }
  return AuthorizeBy(Judge(gate_.access_->Current()));
}

absl::Status Call::AuthorizeBy(const Judge& judge) {
  KG_ASSIGN_OR_RETURN(grant_, judge.GrantFor(claim_));
  policy_ = judge.rules().policy;
  return frees_room() ? absl::OkStatus() : judge.rules().certainty;
}

absl::Status Call::PermitKeys(KeysAsked keys) {
  KG_RETURN_IF_ERROR(CheckKeys(grant_, keys));
  const std::scoped_lock lock(gate_.mutex_);
  claim_.keys = std::move(keys);
  return absl::OkStatus();
}

absl::Status Call::Permit(const Job& job) {
  const Order& order = job.order;
  const std::vector<std::string> recipients = job.packer.Recipients();
  Note("count", order.count);
  Note("sectors", uint64_t{order.sectors});
  Note("seeds_supplied", order.seeds.has_value());
  Note("recipients", recipients);
  Note("params", order.params.name);
  return PermitKeys({order.params.name, order.count, order.seeds.has_value(), recipients});
}

absl::StatusOr<Allowance> Call::PermitSigning(const std::string& key) {
  KG_ASSIGN_OR_RETURN(const Allowance allowance, AllowanceFor(grant_, key));
  const std::scoped_lock lock(gate_.mutex_);
  claim_.signs_with = key;
  return allowance;
}

absl::Status Call::PermitFleet(const std::string& fleet) {
  KG_RETURN_IF_ERROR(CheckFleetName(fleet));
  Note("fleet", fleet);
  KG_RETURN_IF_ERROR(CheckRightToFleet(grant_, claim_.method, fleet));
  const std::scoped_lock lock(gate_.mutex_);
  claim_.fleet = fleet;
  return absl::OkStatus();
}

Record Call::RecordWith(const Record& details) const {
  Record record = {{"caller", claim_.caller}, {"method", claim_.method}};
  record.insert(record.end(), details.begin(), details.end());
  return record;
}

Record Call::DraftRecord() const { return RecordWith(notes_); }

absl::Status Call::Audit(std::string_view event, const Record& details, AuditHead* place) const {
  if (gate_.audit_ == nullptr) return absl::OkStatus();
  const Record record = RecordWith(details);
  return gate_.disk_.WithReserve(
      allowed_ && frees_room() ? DiskRoom::Purpose::kFreeing : DiskRoom::Purpose::kOrdinary,
      [&] { return gate_.audit_->Append(event, record, place); });
}

absl::Status Call::Allow() {
  allowed_ = true;
  return Audit("allowed", notes_);
}

absl::Status Call::RecordEvent(std::string_view event, const Record& more) const {
  Record details = notes_;
  details.insert(details.end(), more.begin(), more.end());
  return Audit(event, details);
}

absl::Status Call::RecordRelease(const std::string& operation,
                                 const google::protobuf::RepeatedPtrField<v1::Key>& keys,
                                 v1::Progress& progress) {
  if (keys.empty() || gate_.audit_ == nullptr) return absl::OkStatus();
  if (absl::Status status = Authorize(); !status.ok()) {
    allowed_ = false;
    return status;
  }
  std::vector<std::string> fingerprints;
  std::vector<std::string> backends;
  for (const v1::Key& key : keys) {
    fingerprints.push_back(Fingerprint(AsBytes(key.public_key())));
    backends.push_back(key.backend());
  }
  AuditHead place;
  KG_RETURN_IF_ERROR(Audit("released",
                           {{"operation", operation},
                            {"params", keys[0].params()},
                            {"first_index", keys[0].index()},
                            {"fingerprints", fingerprints},
                            {"backends", backends}},
                           &place));
  progress.mutable_audit_record()->set_number(place.number);
  progress.mutable_audit_record()->set_hash(place.hash);
  for (const std::string& backend : backends) gate_.metrics_.CountReleasedKey(backend);
  return absl::OkStatus();
}

absl::Status Gate::Serve(grpc::ServerContext& context, std::string_view method,
                         const std::function<absl::Status(Call&)>& handler) {
  const absl::Time start = absl::Now();
  Call call(*this, context, method);
  absl::Status status;
  try {
    status = Admit(call, handler);
  } catch (const std::bad_alloc&) {
    status = OutOfMemory();
  }
  if (!status.ok() && !call.lost_right_.ok()) {
    status = call.lost_right_;
    call.allowed_ = false;
  }
  if (!call.allowed_) {
    call.Note("code", absl::StatusCodeToString(status.code()));
    call.Note("reason", std::string(status.message()));
    call.Audit("refused", call.notes_).IgnoreError();  // It is refused in any case.
  }
  if (!status.ok() && !absl::IsCancelled(status)) {
    LogError(call.allowed_ ? "call_failed" : "call_refused", status,
             {{"caller", call.caller()}, {"method", std::string(method)}});
  }
  metrics_.CountCall(method, status.code(), absl::Now() - start);
  return status;
}

absl::Status Gate::Admit(Call& call, const std::function<absl::Status(Call&)>& handler) {
  KG_RETURN_IF_ERROR(call.Enter());
  if (!call.claim().chain.empty()) seen_->Note(call.caller(), call.claim().chain);
  std::unique_lock lock(mutex_);
  uint64_t& callers_calls = calls_by_caller_[call.caller()];
  if (calls_.size() >= limits_.calls || callers_calls >= limits_.calls_per_caller) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server takes ", limits_.calls, " calls at once, and ",
                     limits_.calls_per_caller, " from one caller; try again later"));
  }
  const auto entry = calls_.emplace(++calls_ever_, &call).first;
  ++callers_calls;
  lock.unlock();
  const absl::Cleanup leave = [&] {
    lock.lock();
    calls_.erase(entry);
    --callers_calls;
  };
  return handler(call);
}

void Gate::Review(const Judge& judge) {
  std::map<uint64_t, Claim> claims;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [number, call] : calls_) {
      if (call->lost_right_.ok()) {
        claims.emplace(number, call->claim_);
      } else {
        call->context_.TryCancel();
      }
    }
  }
  for (const auto& [number, claim] : claims) {
    const absl::Status verdict = judge.GrantFor(claim).status();
    const std::scoped_lock lock(mutex_);
    if (IsLostRight(verdict) && calls_.contains(number)) calls_.at(number)->lost_right_ = verdict;
  }
}

uint64_t Gate::calls_in_progress() {
  const std::scoped_lock lock(mutex_);
  return calls_.size();
}

}  // namespace keygrove
