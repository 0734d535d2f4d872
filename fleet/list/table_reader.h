// Reads the rows of a CSV list or a bare one, and refuses whatever could hide a row or pass for
// one.
#pragma once

#include <deque>

#include "absl/status/status.h"
#include "fleet/list/list_row.h"
#include "fleet/list/table.h"
#include "fleet/list/text_lines.h"

namespace keygrove {

// `lines` go on after the header, and `title` has those before it.
absl::Status ReadTable(TextLines& lines, const Table& table, const std::deque<TextLine>& title,
                       ListProblems& problems, const TakeRow& take);

}  // namespace keygrove
