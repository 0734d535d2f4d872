// The messages of relay.proto on a socket: each is its size in four bytes, and then itself.
#pragma once

#include "absl/status/status.h"
#include "client/signing/relay.pb.h"

namespace keygrove {

// A new one for each change of relay.proto.
inline constexpr uint32_t kRelayVersion = 2;

// Both are Unavailable once the other side has gone, and neither raises SIGPIPE.
absl::Status SendToPeer(int socket, const google::protobuf::MessageLite& message);
absl::Status ReceiveFromPeer(int socket, google::protobuf::MessageLite& message);

}  // namespace keygrove
