// The key exchange of this process's TLS connections. gRPC does not tell a server, so this asks
// OpenSSL, which in turn knows no call. The two meet at the caller's certificate.
#pragma once

#include <openssl/types.h>

#include "absl/status/status.h"

namespace keygrove {

// Logs each connection that a listener accepts, if that is made after this call.
absl::Status WatchConnections();

// Whether that certificate has open connections, and all of them use the hybrid key exchange.
bool UsesOnlyHybrid(const X509* certificate);

}  // namespace keygrove
