// The connection to a server: mutual TLS 1.3, or a Unix socket.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "rpc/identity_folder.h"

namespace grpc {
class Channel;
}

namespace keygrove {

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(
    std::string_view address, const std::optional<IdentityFolder>& identity);

// gRPC gives a failed handshake the status of a server that is down, names only the last address
// that it tried, and never a proxy. This has it try each address, and returns Unauthenticated if a
// server is there and either side refuses the other. Otherwise it returns `failure`, with the names
// of any proxy variables that are set.
absl::Status FindCauseOf(const absl::Status& failure, std::string_view address,
                         const IdentityFolder& identity);

}  // namespace keygrove
