// The client of one fleet on a server. fleet_service.proto describes the calls.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/remote/channel.h"
#include "keygrove/v1/fleet_service.pb.h"

namespace grpc {
class ClientContext;
}

namespace keygrove {

struct FleetAddress {
  std::string server;
  std::optional<IdentityFolder> identity;
  std::string fleet;
  // How long a call that can be repeated waits while the server is away.
  absl::Duration patience = absl::Seconds(10);
  bool has_distinct_ids = false;  // As in TakeRequest.
};

// Thread-safe. ReasonOf gives a refusal's word.
class FleetClient {
 public:
  static absl::StatusOr<std::unique_ptr<FleetClient>> Connect(FleetAddress address);

  const FleetAddress& address() const { return address_; }

  absl::StatusOr<v1::TakeResponse> Take(const std::string& device_id,
                                        const v1::Recipient& recipient);
  absl::StatusOr<v1::DeviceRecord> Confirm(const std::string& device_id,
                                           const std::string& key_sha256);
  // These two are sent once. A repeat could retire the device's next key.
  absl::StatusOr<v1::DeviceRecord> Retire(v1::RetireRequest request);
  absl::Status Export(const std::function<absl::Status(const v1::DeviceRecord&)>& take);

 private:
  FleetClient(std::shared_ptr<grpc::Channel> channel, FleetAddress address)
      : address_(std::move(address)),
        channel_(std::move(channel)),
        explain_(address_.server, address_.identity) {}

  absl::Status Outcome(const grpc::ClientContext& context, const grpc::Status& status);
  template <class Response, class Method, class Request>
  absl::StatusOr<Response> Unary(Method method, Request request, absl::Duration patience);

  const FleetAddress address_;
  const std::shared_ptr<grpc::Channel> channel_;
  Explainer explain_;
};

}  // namespace keygrove
