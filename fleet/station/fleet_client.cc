#include "fleet/station/fleet_client.h"

#include <grpcpp/grpcpp.h>

#include "absl/time/clock.h"
#include "base/cause.h"
#include "base/status_macros.h"
#include "fleet/devices/refusal.h"
#include "keygrove/v1/fleet_service.grpc.pb.h"

namespace keygrove {

using FleetStub = v1::FleetService::Stub;

absl::StatusOr<std::unique_ptr<FleetClient>> FleetClient::Connect(FleetAddress address) {
  KG_ASSIGN_OR_RETURN(std::shared_ptr<grpc::Channel> channel,
                      OpenChannel(address.server, address.identity));
  return std::unique_ptr<FleetClient>(new FleetClient(std::move(channel), std::move(address)));
}

absl::Status FleetClient::Outcome(const grpc::ClientContext& context, const grpc::Status& status) {
  absl::Status explained = explain_(status);
  const auto& metadata = context.GetServerTrailingMetadata();
  const auto word = metadata.find(kReasonKey);
  if (word == metadata.end()) return explained;
  const std::string_view why(word->second.data(), word->second.size());
  if (why == reason::kLookalike) explained = WithCause(explained, Cause::kLookalike);
  return WithReason(std::move(explained), why);
}

template <class Response, class Method, class Request>
absl::StatusOr<Response> FleetClient::Unary(Method method, Request request,
                                            absl::Duration patience) {
  request.set_fleet(address_.fleet);
  // From the first failure, since a tall key may take longer than that to make.
  std::optional<absl::Time> deadline;
  while (true) {
    grpc::ClientContext context;
    Response response;
    absl::Status status =
        Outcome(context, (FleetStub(channel_).*method)(&context, request, &response));
    if (status.ok()) return response;
    if (!deadline.has_value()) deadline = absl::Now() + patience;
    const bool is_away = absl::IsUnavailable(status) || absl::IsCancelled(status);
    if (!is_away || absl::Now() >= *deadline) return status;
    absl::SleepFor(absl::Milliseconds(100));
  }
}

absl::StatusOr<v1::TakeResponse> FleetClient::Take(const std::string& device_id,
                                                   const v1::Recipient& recipient) {
  v1::TakeRequest request;
  request.set_device_id(device_id);
  *request.mutable_recipient() = recipient;
  request.set_distinct_id(address_.has_distinct_ids);
  return Unary<v1::TakeResponse>(&FleetStub::Take, std::move(request), address_.patience);
}

absl::StatusOr<v1::DeviceRecord> FleetClient::Confirm(const std::string& device_id,
                                                      const std::string& key_sha256) {
  v1::ConfirmRequest request;
  request.set_device_id(device_id);
  request.set_key_sha256(key_sha256);
  return Unary<v1::DeviceRecord>(&FleetStub::Confirm, std::move(request), address_.patience);
}

absl::StatusOr<v1::DeviceRecord> FleetClient::Retire(v1::RetireRequest request) {
  return Unary<v1::DeviceRecord>(&FleetStub::Retire, std::move(request), absl::ZeroDuration());
}

absl::Status FleetClient::Export(const std::function<absl::Status(const v1::DeviceRecord&)>& take) {
  grpc::ClientContext context;
  v1::ExportRequest request;
  request.set_fleet(address_.fleet);
  const auto reader = FleetStub(channel_).Export(&context, request);
  absl::Status taken;
  for (v1::ExportResponse page; taken.ok() && reader->Read(&page);) {
    for (const v1::DeviceRecord& record : page.keys()) {
      if (taken.ok()) taken = take(record);
    }
  }
  if (!taken.ok()) context.TryCancel();
  taken.Update(Outcome(context, reader->Finish()));
  return taken;
}

}  // namespace keygrove
