// What `keygroved backup` does.
#pragma once

#include <filesystem>

#include "absl/status/status.h"
#include "service/layout.h"

namespace keygrove {

// The server may be running. Replaces no file.
absl::Status BackUp(const ConfigFolder& config, const StateFolder& state,
                    const std::filesystem::path& out);

}  // namespace keygrove
