// The connection to a server: mutual TLS 1.3, or a Unix socket.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "rpc/identity_folder.h"

namespace grpc {
class Channel;
class Status;
}  // namespace grpc

namespace keygrove {

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(
    std::string_view address, const std::optional<IdentityFolder>& identity);

// Turns the outcomes of one channel's calls into errors that name their server and their cause.
// Thread-safe.
class Explainer {
 public:
  // `address` is empty for a server in this process.
  Explainer(std::string address, const std::optional<IdentityFolder>& identity);

  const std::string& address() const { return address_; }
  void NoteAnswer() { was_answered_ = true; }
  absl::Status operator()(const grpc::Status& outcome);

 private:
  const std::string address_;
  const std::optional<IdentityFolder> identity_;
  std::atomic<bool> was_answered_ = false;
};

}  // namespace keygrove
