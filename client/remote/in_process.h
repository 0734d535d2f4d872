// A client for a server in the same process, of whose type it knows nothing.
#pragma once

#include <memory>

#include "client/client.h"
#include "client/remote/channel.h"

namespace keygrove {

// `host` is whatever serves `channel`. It lives as long as the client.
std::unique_ptr<Client> MakeInProcessClient(std::shared_ptr<void> host,
                                            const std::shared_ptr<grpc::Channel>& channel);

}  // namespace keygrove
