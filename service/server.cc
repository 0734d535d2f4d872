#include "service/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <sys/stat.h>

#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "schemes/status_macros.h"
#include "service/key_service.h"

namespace keygrove {
namespace {

constexpr int kMaxRequestBytes = 64 << 10;

}  // namespace

Server::Server(ServerOptions options)
    : engine_(std::move(options.engine)), service_(MakeKeyService(engine_, options.limits)) {}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(ServerOptions options) {
  static std::once_flag once;
  std::call_once(once, [] {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });
  std::optional<SocketClaim> socket;
  if (options.listen.has_value()) {
    KG_ASSIGN_OR_RETURN(SocketClaim claim, SocketClaim::Take(*options.listen));
    socket.emplace(std::move(claim));
  }
  std::unique_ptr<Server> server(new Server(std::move(options)));
  server->socket_ = std::move(socket);

  grpc::ServerBuilder builder;
  builder.RegisterService(server->service_.get());
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  if (server->socket_.has_value()) {
    builder.AddListeningPort(GrpcTarget(server->socket_->path()),
                             grpc::InsecureServerCredentials());
    // The socket's mode is all that keeps other users out, so it must be right from the start.
    const mode_t previous = umask(0177);
    server->server_ = builder.BuildAndStart();
    umask(previous);
  } else {
    server->server_ = builder.BuildAndStart();
  }
  if (server->server_ == nullptr) return absl::UnavailableError("the gRPC server did not start");
  server->server_->GetHealthCheckService()->SetServingStatus("keygrove.v1.KeyService", true);
  return server;
}

Server::~Server() {
  if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now());
}

std::shared_ptr<grpc::Channel> Server::InProcessChannel() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  return server_->InProcessChannel(arguments);
}

}  // namespace keygrove
