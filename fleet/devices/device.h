// What a server and a fleet's folder both say about a device.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace keygrove {

// An id as a scanner or a person has typed it, in the one spelling that a server keeps.
absl::StatusOr<std::string> CanonicalId(std::string_view typed);

// Gives each CanonicalId of a list. An error may come after some of them.
absl::Status ForEachListedId(const std::filesystem::path& list, std::string_view id_column,
                             const std::function<void(std::string)>& take);

// Whatever the id, this is its own, and is safe on any file system and in any shell.
std::string FileStemFor(const std::string& device_id);

absl::Status CheckRetireReason(std::string_view reason);

// Both keys are in hex. Whoever names none means the device's last.
absl::Status CheckIsKeyMeant(const std::string& device_id, std::string_view last_key,
                             std::string_view named_key);

// For a record of a take or a retirement.
std::string TimeOfRecord();

}  // namespace keygrove
