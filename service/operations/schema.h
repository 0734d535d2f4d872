// The tables of operations.db, and the way from each released version to the next.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "service/operations/database.h"

namespace keygrove {

// Creates or upgrades the tables. Refuses a database from a newer release, and leaves it alone.
absl::StatusOr<Database> OpenOperationsDatabase(const std::string& path);

}  // namespace keygrove
