// Finds the rows of a device list, however it was saved: CSV, JSON Lines, or one id a line.
#pragma once

#include <cstdint>
#include <filesystem>

#include "absl/status/statusor.h"
#include "fleet/list/columns.h"
#include "fleet/list/list_row.h"
#include "fleet/list/text_lines.h"

namespace keygrove {

// A row that cannot be understood goes to `problems`. An error from `take` ends the reading.
// Returns the header's line if a title was passed over above it, and otherwise zero.
absl::StatusOr<uint64_t> ReadList(const std::filesystem::path& path, const ListLimits& limits,
                                  ListProblems& problems, const TakeRow& take,
                                  const ColumnNames& names = {});

}  // namespace keygrove
