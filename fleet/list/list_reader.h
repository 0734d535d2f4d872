// Finds the rows of a device list, however it was saved: CSV, JSON, or one id a line.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "fleet/list/columns.h"
#include "fleet/list/list_row.h"
#include "fleet/list/text_lines.h"

namespace keygrove {

// A row that cannot be understood goes to `problems`. An error from `take` ends the reading.
// Returns what it has had to assume about the list's first lines, if anything, for the user to see.
absl::StatusOr<std::string> ReadList(const std::filesystem::path& path, const ListLimits& limits,
                                     ListProblems& problems, const TakeRow& take,
                                     const ColumnNames& names = {});

}  // namespace keygrove
