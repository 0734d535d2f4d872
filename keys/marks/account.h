// The folder in which an account keeps its marks.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace keygrove {

// Makes the folder of AccountFolder. Nothing if the account has no home that it may write. A folder
// that the user has named must work.
absl::StatusOr<std::optional<std::filesystem::path>> OpenAccount();

// A random name that no other account has. It is kept in a mark, so a copy of the folder is
// refused.
absl::StatusOr<std::string> IdOfAccount(const std::filesystem::path& account);

// FailedPrecondition, for a key that neither a stamp nor a mark would guard.
absl::Status NoGuard();

}  // namespace keygrove
