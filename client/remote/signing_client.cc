#include "client/remote/signing_client.h"

#include <grpcpp/grpcpp.h>

#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "keygrove/v1/signing_service.grpc.pb.h"

namespace keygrove {

using SigningStub = v1::SigningService::Stub;

absl::StatusOr<std::unique_ptr<SigningClient>> SigningClient::Connect(
    std::string_view address, const std::optional<IdentityFolder>& identity) {
  KG_ASSIGN_OR_RETURN(std::shared_ptr<grpc::Channel> channel, OpenChannel(address, identity));
  return std::unique_ptr<SigningClient>(
      new SigningClient(std::move(channel), std::string(address), identity));
}

// A call would wait four times as long for a silent server. One that has failed is left to the
// call, which tells why.
absl::Status SigningClient::Reach() {
  const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(5);
  while (true) {
    const grpc_connectivity_state state = channel_->GetState(/*try_to_connect=*/true);
    if (state != GRPC_CHANNEL_IDLE && state != GRPC_CHANNEL_CONNECTING) return absl::OkStatus();
    if (!channel_->WaitForStateChange(state, deadline)) {
      return AboutFile(address(), absl::UnavailableError("the server does not answer"));
    }
  }
}

template <class Response, class Method, class Request>
absl::StatusOr<Response> SigningClient::Unary(Method method, const Request& request) {
  KG_RETURN_IF_ERROR(Reach());
  grpc::ClientContext context;
  Response response;
  KG_RETURN_IF_ERROR(explain_((SigningStub(channel_).*method)(&context, request, &response)));
  return response;
}

absl::StatusOr<v1::SignResponse> SigningClient::Sign(const v1::SignHeader& header,
                                                     const MessageSource& message) {
  constexpr size_t kPieceSize = size_t{256} << 10;
  KG_RETURN_IF_ERROR(Reach());
  grpc::ClientContext context;
  context.set_initial_metadata_corked(true);
  v1::SignResponse response;
  const auto writer = SigningStub(channel_).Sign(&context, &response);
  v1::SignRequest request;
  *request.mutable_header() = header;
  std::string& piece = *request.mutable_piece();
  bool is_open = true;
  const absl::Status read = ReadWhile(message, [&](ByteView more) {
    while (is_open && piece.size() + more.size() > kPieceSize) {
      const ByteView part = more.first(kPieceSize - piece.size());
      more.remove_prefix(part.size());
      piece += AsText(part);
      is_open = writer->Write(request);
      request.clear_header();
      piece.clear();
    }
    if (is_open) piece += AsText(more);
    return is_open;
  });
  request.set_last(read.ok());
  if (is_open) writer->WriteLast(request, {});
  const absl::Status outcome = explain_(writer->Finish());
  KG_RETURN_IF_ERROR(read);
  KG_RETURN_IF_ERROR(outcome);
  return response;
}

absl::StatusOr<v1::ListKeysResponse> SigningClient::ListKeys() {
  return Unary<v1::ListKeysResponse>(&SigningStub::ListKeys, v1::ListKeysRequest());
}

absl::StatusOr<v1::GetKeyResponse> SigningClient::GetKey(const std::string& name,
                                                         ByteView signature) {
  v1::GetKeyRequest request;
  request.set_name(name);
  request.set_signature(AsText(signature));
  return Unary<v1::GetKeyResponse>(&SigningStub::GetKey, request);
}

absl::StatusOr<v1::MakeKeyResponse> SigningClient::MakeKey(const v1::MakeKeyRequest& request) {
  return Unary<v1::MakeKeyResponse>(&SigningStub::MakeKey, request);
}

absl::StatusOr<v1::Recipient> SigningClient::GetIntake() {
  return Unary<v1::Recipient>(&SigningStub::GetIntake, v1::GetIntakeRequest());
}

absl::StatusOr<v1::HeldKey> SigningClient::ImportKey(const v1::ImportKeyRequest& request) {
  return Unary<v1::HeldKey>(&SigningStub::ImportKey, request);
}

absl::StatusOr<v1::HeldKey> SigningClient::ChangeKey(const v1::ChangeKeyRequest& request) {
  return Unary<v1::HeldKey>(&SigningStub::ChangeKey, request);
}

absl::StatusOr<v1::HeldKey> SigningClient::DestroyKey(const std::string& name) {
  v1::DestroyKeyRequest request;
  request.set_name(name);
  return Unary<v1::HeldKey>(&SigningStub::DestroyKey, request);
}

}  // namespace keygrove
