// The client of one server's held keys. signing_service.proto describes the calls.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/remote/channel.h"
#include "keygrove/v1/signing_service.pb.h"
#include "schemes/core/message.h"

namespace keygrove {

// Thread-safe. A server that cannot be reached within five seconds is Unavailable.
class SigningClient {
 public:
  // As Client::Connect.
  static absl::StatusOr<std::unique_ptr<SigningClient>> Connect(
      std::string_view address, const std::optional<IdentityFolder>& identity);

  const std::string& address() const { return explain_.address(); }

  absl::StatusOr<v1::SignResponse> Sign(const v1::SignHeader& header, const MessageSource& message);
  absl::StatusOr<v1::ListKeysResponse> ListKeys();
  absl::StatusOr<v1::GetKeyResponse> GetKey(const std::string& name, ByteView signature = {});
  absl::StatusOr<v1::MakeKeyResponse> MakeKey(const v1::MakeKeyRequest& request);
  absl::StatusOr<v1::Recipient> GetIntake();
  absl::StatusOr<v1::HeldKey> ImportKey(const v1::ImportKeyRequest& request);
  absl::StatusOr<v1::HeldKey> ChangeKey(const v1::ChangeKeyRequest& request);
  absl::StatusOr<v1::HeldKey> DestroyKey(const std::string& name);

 private:
  SigningClient(std::shared_ptr<grpc::Channel> channel, std::string address,
                const std::optional<IdentityFolder>& identity)
      : channel_(std::move(channel)), explain_(std::move(address), identity) {}

  absl::Status Reach();
  template <class Response, class Method, class Request>
  absl::StatusOr<Response> Unary(Method method, const Request& request);

  const std::shared_ptr<grpc::Channel> channel_;
  Explainer explain_;
};

}  // namespace keygrove
