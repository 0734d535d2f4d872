#include "client/signing/relay_wire.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "base/bytes.h"
#include "base/threads/fork_gate.h"

namespace keygrove {
namespace {

constexpr size_t kSizeBytes = 4;
constexpr size_t kLargestRelayed = size_t{1} << 20;

absl::Status PeerHasGone() { return absl::UnavailableError("the relay to the server has ended"); }

bool ReceiveAll(int socket, std::string& bytes) {
  const ForkGate gate = ForkGate::LetGo();
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t got = TEMP_FAILURE_RETRY(recv(socket, &bytes[done], bytes.size() - done, 0));
    if (got <= 0) return false;
    done += got;
  }
  return true;
}

}  // namespace

absl::Status SendToPeer(int socket, const google::protobuf::MessageLite& message) {
  std::string bytes(AsText(BigEndian<kSizeBytes>(message.ByteSizeLong())));
  if (!message.AppendToString(&bytes)) return PeerHasGone();
  const ForkGate gate = ForkGate::LetGo();
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return PeerHasGone();
    rest.remove_prefix(sent);
  }
  return absl::OkStatus();
}

absl::Status ReceiveFromPeer(int socket, google::protobuf::MessageLite& message) {
  std::string bytes(kSizeBytes, '\0');
  if (!ReceiveAll(socket, bytes) || ReadBigEndian(AsBytes(bytes)) > kLargestRelayed) {
    return PeerHasGone();
  }
  bytes.resize(ReadBigEndian(AsBytes(bytes)));
  return ReceiveAll(socket, bytes) && message.ParseFromString(bytes) ? absl::OkStatus()
                                                                     : PeerHasGone();
}

}  // namespace keygrove
