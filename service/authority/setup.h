// What `keygroved init`, `add-caller`, `add-renewal` and `add-fleet` do to a configuration.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/bytes.h"
#include "rpc/enrolment.h"
#include "rpc/identity_folder.h"
#include "service/authority/policy_text.h"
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
                        const ConfigPassphrases& passphrases = {},
                        TlsKeyType type = TlsKeyType::kEcdsa);

// NOLINTBEGIN(readability-redundant-member-init): so that an initializer may leave them out.
struct NewCaller {
  std::string name;
  IdentityFolder identity;
  Role role = {};
  Bounds bounds = {};
  // A caller for whom they are named is meant to end then, and so by default cannot renew itself.
  std::optional<int> days = {};
  // Without one, the identity gets a new private key.
  std::optional<PublicHalf> key = {};
};
// NOLINTEND(readability-redundant-member-init)

// A name that the policy already has keeps its rights, which must then include those asked for.
absl::Status AddCaller(const ConfigFolder& config, const NewCaller& caller,
                       ByteView authority_passphrase = {});

// Lets the server renew its callers' certificates, unless it can already.
absl::Status AddRenewal(const ConfigFolder& config, ByteView issuer_passphrase);
// The same under the configuration's lock, for this issuer.
absl::Status AddRenewerOf(const ConfigFolder& config, const KeyPair& issuer);

// A fleet that the policy has already must have these rules. Unless `roster` is empty, it takes the
// place of the fleet's.
absl::Status AddFleet(const ConfigFolder& config, const std::string& name, FleetRules rules,
                      std::string_view roster);

}  // namespace keygrove
