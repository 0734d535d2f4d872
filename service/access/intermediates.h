// The intermediate certificates that callers have sent. A resumed TLS session has only the caller's
// own certificate, and gRPC has no switch for resumption.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "rpc/pem.h"

namespace keygrove {

// It keeps one chain for each issuing authority, so it stays small, and a session's ticket is only
// good for the process that saw the full handshake. Thread-safe.
class Intermediates {
 public:
  // Both in PEM, from a handshake that has verified them.
  void Remember(std::string_view certificate, std::string_view chain);

  // In PEM. They are no more trusted than if the caller had sent them again.
  std::string Above(X509* certificate);

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> by_issuer_;
};

}  // namespace keygrove
