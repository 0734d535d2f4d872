// How the programs set up their OpenSSL.
#pragma once

#include "absl/status/status.h"

namespace keygrove {

// Reads the configuration that OPENSSL_CONF names, and no other, but leaves out Keygrove's
// provider. As in OpenSSL, a fault in that file counts only if the file sets `config_diagnostics`.
absl::Status StartOpenSsl();

}  // namespace keygrove
