// Answers health checks on a Unix socket in the state folder, for probes that have no certificate.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "base/files/folder.h"
#include "service/layout.h"

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace keygrove {

// The name under which the socket says whether the server can do without a restart.
inline constexpr char kLiveness[] = "liveness";

// It serves grpc.health.v1.Health and `snapshots`. Both arguments must outlive it.
absl::StatusOr<std::unique_ptr<grpc::Server>> StartHealthSocket(const Folder& state,
                                                                grpc::Service& snapshots);

// It works for as long as `state` is open.
std::shared_ptr<grpc::Channel> ChannelToHealthSocket(const Folder& state);

// Unavailable unless a server runs on `state`, needs no restart and, if `must_be_ready`, is ready.
absl::Status ProbeHealth(const StateFolder& state, bool must_be_ready);

}  // namespace keygrove
