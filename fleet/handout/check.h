// Checks a fleet's folder offline, as an auditor would.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "keys/sealing/trust.h"

namespace keygrove {

struct CheckOptions {
  std::filesystem::path folder;
  Trust trust;
  bool public_only = false;  // Looks at no file but the manifest and its seal.

  // `kind` is "missing", "changed", "extra", "repeated" or "untrusted".
  std::function<void(std::string_view kind, const std::filesystem::path& file,
                     std::string_view detail)>
      on_problem;
};

struct CheckSummary {
  uint64_t devices = 0;
  uint64_t keys = 0;
  uint64_t problems = 0;
  std::string issuer;  // The fingerprint of the key that signed, if one did.
  uint64_t taken = 0;
  // Why the issuer does not count. That is also a problem if the user has named the issuers.
  absl::Status origin;
  // Why the folder would hand out no key, if it is a copy. That is no damage: a backup is one too.
  absl::Status ownership;
};

// An error means that the folder could not be checked at all.
absl::StatusOr<CheckSummary> CheckFleet(const CheckOptions& options);

}  // namespace keygrove
