// Reads the rows of a list in JSON Lines, or in one JSON array.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "fleet/list/columns.h"
#include "fleet/list/list_row.h"
#include "fleet/list/text_lines.h"

namespace keygrove {

// Whether a list with this first line is meant as JSON.
bool StartsJson(std::string_view line);

// The next of `lines` is that first one.
absl::Status ReadJsonRows(TextLines& lines, const ColumnNames& names, ListProblems& problems,
                          const TakeRow& take);

}  // namespace keygrove
