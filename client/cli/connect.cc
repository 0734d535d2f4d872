#include "client/cli/connect.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/output.h"

namespace keygrove {

absl::StatusOr<std::unique_ptr<Client>> Connect(const CommonOptions& common, int threads) {
  if (common.server.has_value()) return Client::Connect(*common.server);
  EngineOptions options;
  options.threads = threads;
  options.fault_log = [](const Device& device, const absl::Status& reason) {
    Warn(absl::StrCat(device.info().name, " was taken out of use: ", reason.message()));
  };
  return Client::Embedded(std::move(options));
}

}  // namespace keygrove
