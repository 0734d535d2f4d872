// The file of hex digits that --seed-file names.
#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "base/secret.h"

namespace keygrove {

// Takes either letter case, any white space and any encoding that ToUtf8 reads. An error quotes no
// content.
absl::StatusOr<SecretBytes> ReadSeedFile(const std::filesystem::path& path);

}  // namespace keygrove
