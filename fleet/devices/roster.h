// The ids to which a server's fleet is limited, in a file that is searched without being read.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace keygrove {

// The file's content, from a device list.
absl::StatusOr<std::string> MakeRoster(const std::filesystem::path& list,
                                       std::string_view id_column);

// Takes a CanonicalId. A roster that is missing or cut short is an error.
absl::StatusOr<bool> IsOnRoster(const std::filesystem::path& roster, const std::string& device_id);

}  // namespace keygrove
