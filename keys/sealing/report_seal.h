// The last line of a ceremony's report, which vouches for the lines before it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "keys/sealing/key_pair.h"

namespace keygrove {

absl::StatusOr<std::string> SealOfReport(std::string_view lines,
                                         const std::optional<KeyPair>& issuer);

struct CheckedReport {
  uint64_t keys = 0;
  std::string issuer;  // The fingerprint of the key that signed, if one did.
};

// DataLoss if the report was changed, or if `trusted` is given and has not signed it.
absl::StatusOr<CheckedReport> CheckReport(const std::filesystem::path& path,
                                          const std::optional<PublicHalf>& trusted);

}  // namespace keygrove
