// The last line of a ceremony's report, which vouches for the lines before it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "keys/sealing/key_pair.h"
#include "keys/sealing/trust.h"

namespace keygrove {

absl::StatusOr<std::string> SealOfReport(std::string_view lines,
                                         const std::optional<KeyPair>& issuer);

struct CheckedReport {
  uint64_t keys = 0;
  std::string issuer;  // The fingerprint of the key that signed, if one did.
  std::map<std::string, std::string> public_keys;  // In hex, by their keys' names.
};

// DataLoss if the report was changed. Otherwise `trust` must accept its issuer.
absl::StatusOr<CheckedReport> CheckReport(const std::filesystem::path& path, const Trust& trust);

}  // namespace keygrove
