// The engine and the gRPC service, wired together. `keygroved` and the embedded command share it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "engine/engine.h"
#include "service/operations.h"
#include "service/unix_socket.h"

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace keygrove {

// What a client must be ready to receive: one key with the largest state.
inline constexpr int kMaxResponseBytes = 64 << 20;

struct ServerOptions {
  EngineOptions engine;
  OperationLimits limits;
  std::optional<std::string> listen;  // "unix:PATH". Without it, only this process can call.
};

class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(ServerOptions options);

  // Cancels the calls in progress.
  ~Server();

  std::shared_ptr<grpc::Channel> InProcessChannel();

 private:
  explicit Server(ServerOptions options);

  std::optional<SocketClaim> socket_;
  Engine engine_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace keygrove
