// One line of `keygrove keys`, for a key on a server or in a file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/json_line.h"
#include "keygrove/v1/signing_service.pb.h"

namespace keygrove {

Record StockOfHeld(const v1::HeldKey& key);

// Nothing unless the file is a key file or a link. It takes no lock.
absl::StatusOr<std::optional<Record>> StockOfFile(const std::filesystem::path& path,
                                                  const std::optional<std::string>& state_dir);

}  // namespace keygrove
