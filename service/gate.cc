#include "service/gate.h"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/server_context.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "service/access/identity.h"
#include "service/log.h"

namespace keygrove {
namespace {

std::string AuthProperty(const grpc::ServerContext& context, const std::string& name) {
  const std::vector<grpc::string_ref> values = context.auth_context()->FindPropertyValues(name);
  return values.empty() ? "" : std::string(values.front().data(), values.front().size());
}

}  // namespace

Call::Call(Gate& gate, grpc::ServerContext& context, std::string_view method)
    : gate_(gate), context_(context), method_(method) {}

bool Call::cancelled() const { return context_.IsCancelled(); }

void Call::Note(std::string name, Field value) {
  notes_.emplace_back(std::move(name), std::move(value));
}

absl::Status Call::Identify() {
  if (gate_.access_ == nullptr) return absl::OkStatus();
  Note("peer", context_.peer());
  if (context_.peer().starts_with("unix:")) {
    caller_ = kLocalCaller;
    return absl::OkStatus();
  }
  absl::StatusOr<std::vector<Certificate>> chain =
      ParseCertificates(AsBytes(AuthProperty(context_, GRPC_X509_PEM_CERT_PROPERTY_NAME) +
                                AuthProperty(context_, GRPC_X509_PEM_CERT_CHAIN_PROPERTY_NAME)));
  if (!chain.ok()) return absl::UnauthenticatedError("the caller showed no certificate");
  chain_ = *std::move(chain);
  Note("serial", SerialOf(chain_.front().get()));
  KG_ASSIGN_OR_RETURN(caller_, CallerNameOf(chain_.front().get()));
  return absl::OkStatus();
}

absl::Status Call::Authorize() {
  if (gate_.access_ == nullptr) {
    grant_ = Grant::Everything();
    return absl::OkStatus();
  }
  const AccessRules rules = gate_.access_->Current();
  if (caller_ != kLocalCaller) {
    KG_RETURN_IF_ERROR(CheckClientChain(chain_, *rules.authorities, *rules.revocations));
  }
  const auto entry = rules.policy->callers.find(caller_);
  if (entry == rules.policy->callers.end()) {
    return absl::PermissionDeniedError(
        absl::StrCat("the policy has no caller \"", Shown(caller_), "\""));
  }
  grant_ = entry->second;
  if (grant_.AllowsMethod(method_)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("the policy does not let \"", Shown(caller_), "\" call ", method_));
}

absl::Status Call::PermitParams(const ParameterSet& params) {
  Note("params", params.name);
  if (grant_.AllowsParams(params.name)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("the policy does not allow ", params.name));
}

absl::Status Call::Permit(const Job& job) {
  const Order& order = job.order;
  const std::vector<std::string> recipients = job.packer.Recipients();
  Note("count", order.count);
  Note("sectors", uint64_t{order.sectors});
  Note("seeds_supplied", order.seeds.has_value());
  Note("recipients", recipients);
  KG_RETURN_IF_ERROR(PermitParams(order.params));
  if (order.count > grant_.max_batch) {
    return absl::PermissionDeniedError(absl::StrCat("the policy allows batches of up to ",
                                                    grant_.max_batch, " keys, not ", order.count));
  }
  if (order.seeds.has_value() && !grant_.supply_seeds) {
    return absl::PermissionDeniedError("the policy does not allow supplying seeds");
  }
  for (const std::string& recipient : recipients) {
    if (!grant_.AllowsRecipient(recipient)) {
      return absl::PermissionDeniedError(absl::StrCat("the policy does not allow the recipient ",
                                                      recipient, "; give an allowed --recipient"));
    }
  }
  return absl::OkStatus();
}

absl::Status Call::Audit(std::string_view event, const Record& details) const {
  if (gate_.audit_ == nullptr) return absl::OkStatus();
  Record record = {{"caller", caller_}, {"method", std::string(method_)}};
  record.insert(record.end(), details.begin(), details.end());
  return gate_.audit_->Append(event, record);
}

absl::Status Call::Allow() {
  allowed_ = true;
  return Audit("allowed", notes_);
}

absl::Status Call::RecordRelease(const std::string& operation,
                                 const google::protobuf::RepeatedPtrField<v1::Key>& keys) {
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
  KG_RETURN_IF_ERROR(Audit("released", {{"operation", operation},
                                        {"params", keys[0].params()},
                                        {"first_index", keys[0].index()},
                                        {"fingerprints", fingerprints},
                                        {"backends", backends}}));
  for (const std::string& backend : backends) gate_.metrics_.CountReleasedKey(backend);
  return absl::OkStatus();
}

absl::Status Gate::Serve(grpc::ServerContext& context, std::string_view method,
                         const std::function<absl::Status(Call&)>& handler) {
  const absl::Time start = absl::Now();
  Call call(*this, context, method);
  const absl::Status status = Admit(call, handler);
  if (!call.allowed_) {
    call.Note("code", absl::StatusCodeToString(status.code()));
    call.Note("reason", std::string(status.message()));
    call.Audit("refused", call.notes_).IgnoreError();  // It is refused in any case.
  }
  if (!status.ok() && !absl::IsCancelled(status)) {
    LogError(call.allowed_ ? "call_failed" : "call_refused", status,
             {{"caller", call.caller_}, {"method", std::string(method)}});
  }
  metrics_.CountCall(method, status.code(), absl::Now() - start);
  return status;
}

absl::Status Gate::Admit(Call& call, const std::function<absl::Status(Call&)>& handler) {
  KG_RETURN_IF_ERROR(call.Identify());
  KG_RETURN_IF_ERROR(call.Authorize());
  {
    const std::scoped_lock lock(mutex_);
    if (calls_ >= limits_.calls || calls_by_caller_[call.caller_] >= limits_.calls_per_caller) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the server takes ", limits_.calls, " calls at once, and ",
                       limits_.calls_per_caller, " from one caller; try again later"));
    }
    ++calls_;
    ++calls_by_caller_[call.caller_];
  }
  const absl::Cleanup leave = [&] {
    const std::scoped_lock lock(mutex_);
    --calls_;
    --calls_by_caller_[call.caller_];
  };
  return handler(call);
}

uint64_t Gate::calls_in_progress() {
  const std::scoped_lock lock(mutex_);
  return calls_;
}

}  // namespace keygrove
