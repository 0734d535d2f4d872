// The client of a server that runs in this process.
#include <utility>

#include "base/status_macros.h"
#include "client/remote/in_process.h"
#include "service/server.h"

namespace keygrove {

absl::StatusOr<std::unique_ptr<Client>> Client::Embedded(EngineOptions options,
                                                         std::optional<KeyPair> issuer) {
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Server> server,
                      Server::Embed(std::move(options), std::move(issuer)));
  const std::shared_ptr<grpc::Channel> channel = server->InProcessChannel();
  return MakeInProcessClient(std::move(server), channel);
}

}  // namespace keygrove
