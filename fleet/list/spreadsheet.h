// Cells of CSV that a spreadsheet shows as they were written.
#pragma once

#include <string>
#include <string_view>

namespace keygrove {

// In quotes if it holds anything that some spreadsheet takes for a separator.
std::string CsvCell(std::string_view text);

// With an apostrophe in front if a spreadsheet would take it for a formula, a number, a date or a
// truth value, or if it starts with one already. So dropping one leading apostrophe undoes it.
std::string KeptAsText(std::string_view text);

// Without the leading apostrophes and zeros that a way through a spreadsheet can add or drop.
std::string_view WithoutPadding(std::string_view text);

}  // namespace keygrove
