// keygrove adopt --fleet
#pragma once

#include <string>

#include "absl/status/status.h"

namespace keygrove {

absl::Status RunAdoptFleet(const std::string& folder, bool json);

}  // namespace keygrove
