// What `keygroved init`, `add-caller`, `add-fleet` and `renew` do to a configuration.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/bytes.h"
#include "rpc/identity_folder.h"
#include "service/access/policy.h"
#include "service/layout.h"

namespace keygrove {

inline constexpr int kDefaultCertificateDays = 365;

// Each is empty for a key that has none.
struct ConfigPassphrases {
  ByteView authority;
  ByteView issuer;
};

// The certificate is for `hosts` and for this machine's loopback names. Replaces no file.
absl::Status InitConfig(const ConfigFolder& config, std::vector<std::string> hosts,
                        int days = kDefaultCertificateDays,
                        const ConfigPassphrases& passphrases = {});

// A name that the policy already has keeps its rights, so this also renews a caller. They must then
// include the role's.
absl::Status AddCaller(const ConfigFolder& config, std::string_view name,
                       const IdentityFolder& identity, int days = kDefaultCertificateDays,
                       ByteView authority_passphrase = {}, const Role& role = {});

// A fleet that the policy has already must have these rules. Unless `roster` is empty, it takes the
// place of the fleet's.
absl::Status AddFleet(const ConfigFolder& config, const std::string& name, FleetRules rules,
                      std::string_view roster);

// Issues a new certificate for the server's key, with its present names and `more_hosts`.
absl::Status RenewServer(const ConfigFolder& config, std::vector<std::string> more_hosts,
                         int days = kDefaultCertificateDays, ByteView authority_passphrase = {});

}  // namespace keygrove
