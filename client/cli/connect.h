// Reaches the service that a command line names.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "client/cli/commands.h"
#include "client/client.h"

namespace keygrove {

// `threads` sizes an embedded service; zero means all usable CPUs.
absl::StatusOr<std::unique_ptr<Client>> Connect(const CommonOptions& common, int threads = 0);

}  // namespace keygrove
