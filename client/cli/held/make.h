// `keygrove gen --keep`: a new key that stays on the server.
#pragma once

#include <string>

#include "client/cli/connect.h"

namespace keygrove {

// `spec` has the spare sectors' recipients, and `folder` gets those sectors.
absl::Status MakeKeyOnServer(const ServiceFlags& service, const std::string& name, v1::KeySpec spec,
                             const std::string& folder, bool json);

}  // namespace keygrove
