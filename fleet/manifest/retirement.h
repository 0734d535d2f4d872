// The record that a key of a fleet's folder is retired: retired/NAME.json, for keys/XX/NAME.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fleet/manifest/manifest.h"

namespace keygrove {

inline constexpr char kRetiredFolder[] = "retired";
inline constexpr char kReplacedReason[] = "replaced";

struct Retirement {
  // FailedPrecondition if it is damaged, or is about another key.
  static absl::StatusOr<std::optional<Retirement>> Read(const std::filesystem::path& fleet,
                                                        const ManifestEntry& entry);
  static absl::StatusOr<std::vector<Retirement>> ReadAll(const std::filesystem::path& fleet);

  // From the fleet's top.
  static std::filesystem::path FileOf(const ManifestEntry& entry);

  std::string device_id;
  std::string public_key;
  std::string time;
  std::string reason;
  bool replace = false;  // The next run of `provision` gives the device a new key.
};

// Writes the record, in place of any earlier one but with its time, and then destroys the key's
// file if that is still there. An empty `reason` keeps an earlier one, and is otherwise
// kReplacedReason.
absl::Status RetireKey(const std::filesystem::path& fleet, const ManifestEntry& entry,
                       const std::string& reason, bool replace);

}  // namespace keygrove
