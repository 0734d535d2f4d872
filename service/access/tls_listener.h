// The TLS credentials of the network listeners, which can change while they run.
#pragma once

#include <memory>

#include "absl/status/status.h"
#include "base/files/file_io.h"
#include "rpc/pem.h"
#include "service/access/identity.h"
#include "service/access/intermediates.h"

namespace grpc {
class ServerCredentials;
}

namespace keygrove {

// gRPC can only reload by watching files, and stops serving if one is bad. So it watches a file in
// memory, which changes atomically and only to what has been checked.
class TlsListener {
 public:
  // New connections see the change within a second or two.
  absl::Status Update(const TlsIdentity& identity, const Authorities& authorities);

  // TLS 1.3 only, and a client certificate is required. Call Update first.
  std::shared_ptr<grpc::ServerCredentials> Credentials() const;

  Intermediates& intermediates() const { return *intermediates_; }

 private:
  // gRPC may keep its verifier after the listener has gone.
  const std::shared_ptr<Intermediates> intermediates_ = std::make_shared<Intermediates>();
  Descriptor identity_;
  Descriptor authorities_;
};

}  // namespace keygrove
