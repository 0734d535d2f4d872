// What `keygroved revoke` does to a configuration.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "service/authority/authority.h"
#include "service/layout.h"

namespace keygrove {

// Each returns a sentence for the operator on what it has revoked.
absl::StatusOr<std::string> RevokeCertificate(const ConfigFolder& config,
                                              const Authority& authority,
                                              const std::filesystem::path& certificate);
absl::StatusOr<std::string> RevokeSerial(const ConfigFolder& config, const Authority& authority,
                                         std::string_view serial);
// Every certificate that the caller has been issued so far, also those of which there is no copy.
absl::StatusOr<std::string> RevokeName(const ConfigFolder& config, const Authority& authority,
                                       const std::string& name);

}  // namespace keygrove
