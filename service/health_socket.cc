#include "service/health_socket.h"

#include <grpcpp/grpcpp.h>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace keygrove {
namespace {

// By way of the folder's descriptor, since its path may be too long for a socket.
std::string AddressIn(const Folder& state) {
  return absl::StrCat("unix:/proc/self/fd/", state.fd(), "/health.sock");
}

}  // namespace

absl::StatusOr<std::unique_ptr<grpc::Server>> StartHealthSocket(const Folder& state) {
  grpc::ServerBuilder builder;
  builder.AddListeningPort(AddressIn(state), grpc::InsecureServerCredentials());
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server != nullptr) return server;
  return AboutFile(state.path(), absl::UnavailableError("cannot make the health socket there"));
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
  health::Health::Stub stub(
      grpc::CreateChannel(AddressIn(*folder), grpc::InsecureChannelCredentials()));
  const grpc::Status outcome = stub.Check(&context, {}, &response);
  if (outcome.error_code() == grpc::UNAVAILABLE) return absent;
  if (!outcome.ok()) {
    return absl::UnavailableError("the server is not ready, and does not answer; see its log");
  }
  if (!must_be_ready || response.status() == health::HealthCheckResponse::SERVING) {
    return absl::OkStatus();
  }
  return absl::UnavailableError("the server is not ready; its log says why");
}

}  // namespace keygrove
