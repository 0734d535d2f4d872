// Brings an identity's folder up to date with its server.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "rpc/identity_folder.h"

namespace keygrove {

struct Renewal {
  bool has_changed = false;
  std::string expiry;
};

// Other programs may use the folder meanwhile. The private key stays, and so do the authorities and
// issuers that were added by hand. It waits for `patience` while the server is away.
absl::StatusOr<Renewal> RenewIdentity(std::string_view server, const IdentityFolder& identity,
                                      absl::Duration patience);

}  // namespace keygrove
