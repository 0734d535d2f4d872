// Finds one device in a fleet's manifest.
#pragma once

#include <functional>
#include <string_view>

#include "absl/status/statusor.h"
#include "fleet/manifest/sealed_manifest.h"

namespace keygrove {

// The device's last line. `notify` hears if the whole manifest had to be read.
absl::StatusOr<ManifestEntry> FindDevice(const SealedManifest& manifest, std::string_view typed_id,
                                         const std::function<void(std::string_view)>& notify);

}  // namespace keygrove
