// The server's log: one JSON object a line on standard error.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "base/json_line.h"

namespace keygrove {

// Until this is called nothing is logged, as suits an embedded server. It also takes over the
// libraries' messages.
void StartLogging();

void LogInfo(std::string_view event, const Record& details = {});
void LogError(std::string_view event, const absl::Status& error, Record details = {});

// Now, in RFC 3339 form and UTC.
std::string Timestamp();

}  // namespace keygrove
