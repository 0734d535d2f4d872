// The rights that a call or an operation rests on. They are checked for as long as it lasts.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/access/policy.h"

namespace keygrove {

inline constexpr std::string_view kHybridGroup = "X25519MLKEM768";

struct KeysAsked {
  std::string params;  // Empty if the call is about no keys.
  uint64_t count = 0;
  bool seeds_supplied = false;
  std::vector<std::string> recipients;  // Fingerprints.
};

struct Claim {
  std::string caller;
  // The caller's certificate and its intermediates, in PEM. Empty on a Unix socket, and for an
  // operation from a version 1 database, which kept none.
  std::string chain;
  std::string method;
  KeysAsked keys;
  std::string signs_with = "";  // A held key's name.
  std::string fleet = "";
  bool lacks_hybrid = false;  // It is a call over TLS that may have another key exchange.
};

// The caller's grant, or PermissionDenied unless it covers the method and the keys.
absl::StatusOr<Grant> GrantIn(const Policy& policy, const Claim& claim);
absl::Status CheckKeys(const Grant& grant, const KeysAsked& keys);
absl::StatusOr<Allowance> AllowanceFor(const Grant& grant, const std::string& key);
absl::Status CheckRightToFleet(const Grant& grant, std::string_view method,
                               const std::string& fleet);

// Whether a check found a right missing, rather than failing itself.
inline bool IsLostRight(const absl::Status& status) {
  return absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status);
}

}  // namespace keygrove
