// Which texts can be a device's id.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace keygrove {

// InvalidArgument for a text that is no id, or is what a spreadsheet has made of one.
absl::Status CheckId(const std::string& id);

}  // namespace keygrove
