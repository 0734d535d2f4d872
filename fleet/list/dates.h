// Text that a spreadsheet reads as a date or a time, and then writes in a way of its own.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace keygrove {

// `word` is in lower case, and may be cut short, as "sept" is.
bool IsMonth(std::string_view word);

struct SpreadsheetDate {
  // `text` is in lower case.
  static std::optional<SpreadsheetDate> Read(std::string_view text);

  // What every way to write it has in common: its numbers in ascending order, with a month as its
  // number, and without zeros, the century, or a time after the date.
  std::vector<int> numbers;
  // True for "mar-01", "2031/05/01" or "8:30 am". A spreadsheet reads "1-2", but never writes it.
  bool can_be_written = false;
};

}  // namespace keygrove
