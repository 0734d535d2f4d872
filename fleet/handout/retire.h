// Ends the life of a device's last key in a fleet's folder.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "absl/status/statusor.h"
#include "keygrove/v1/fleet_service.pb.h"

namespace keygrove {

// As a server does it. A key that no one has taken is destroyed. It can be repeated, also after a
// crash.
absl::StatusOr<v1::DeviceRecord> RetireInFolder(
    const std::filesystem::path& folder, const v1::RetireRequest& request,
    const std::function<void(std::string_view)>& notify);

}  // namespace keygrove
