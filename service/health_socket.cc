#include "service/health_socket.h"

#include <grpcpp/grpcpp.h>

#include "absl/strings/str_cat.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace keygrove {
namespace {

// By way of the folder's descriptor, since its path may be too long for a socket.
std::string AddressIn(const Folder& state) {
  return absl::StrCat("unix:/proc/self/fd/", state.fd(), "/health.sock");
}

}  // namespace

absl::StatusOr<std::unique_ptr<grpc::Server>> StartHealthSocket(const Folder& state,
                                                                grpc::Service& snapshots) {
  grpc::ServerBuilder builder;
  builder.RegisterService(&snapshots);
  builder.AddListeningPort(AddressIn(state), grpc::InsecureServerCredentials());
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server != nullptr) return server;
  return AboutFile(state.path(), absl::UnavailableError("cannot make the health socket there"));
}

std::shared_ptr<grpc::Channel> ChannelToHealthSocket(const Folder& state) {
  return grpc::CreateChannel(AddressIn(state), grpc::InsecureChannelCredentials());
}

absl::Status ProbeHealth(const StateFolder& state, bool must_be_ready) {
  namespace health = grpc::health::v1;
  absl::Status absent = AboutFile(state.path, absl::UnavailableError("no server runs there"));
  const absl::StatusOr<Folder> folder = Folder::Open(state.path);
  if (!folder.ok()) {
    return Exists(state.path).value_or(true) ? absl::UnavailableError(folder.status().message())
                                             : absent;
  }
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(5));
  health::HealthCheckResponse response;
  health::Health::Stub stub(ChannelToHealthSocket(*folder));
  health::HealthCheckRequest request;
  request.set_service(must_be_ready ? "" : kLiveness);
  const grpc::Status outcome = stub.Check(&context, request, &response);
  if (outcome.error_code() == grpc::UNAVAILABLE) return absent;
  // It answers, but is still starting.
  if (outcome.error_code() == grpc::NOT_FOUND && !must_be_ready) return absl::OkStatus();
  if (!outcome.ok()) {
    return absl::UnavailableError("the server is not ready, and does not answer; see its log");
  }
  if (response.status() == health::HealthCheckResponse::SERVING) return absl::OkStatus();
  return absl::UnavailableError(must_be_ready
                                    ? "the server is not ready; its log says why"
                                    : "the server has lost every GPU, and needs a restart");
}

}  // namespace keygrove
