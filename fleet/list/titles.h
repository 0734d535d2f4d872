// Tells a list's title from its rows by structure alone, since an id may be any text. Where a line
// could be either, the list is refused.
#pragma once

#include <cstddef>
#include <deque>
#include <string_view>

#include "fleet/list/list_row.h"
#include "fleet/list/table.h"
#include "fleet/list/text_lines.h"

namespace keygrove {

// Whether it starts with the mark that a user gives to a title.
bool IsMarkedAsTitle(std::string_view cell);

// Names each of the lines above the header that could be a device's row, as sorting a sheet or
// joining two lists leaves them. No row below the header has fewer than `fewest_filled` cells.
void CheckTitle(const std::deque<TextLine>& above, const Table& table, size_t fewest_filled,
                ListProblems& problems);

}  // namespace keygrove
