#include "fleet/list/titles.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/cause.h"

namespace keygrove {
namespace {

Cells CellsAboveHeader(std::string_view separators, std::string_view line) {
  const CsvRow row(separators, line);
  if (!row.is_open()) return row.cells();
  // A stray quote hides no separator, and still fills its cell.
  return CsvRow(separators, absl::StrReplaceAll(line, {{"\"", "'"}})).cells();
}

// Excel reads such a first line as the name of the separator.
bool NamesSeparator(std::string_view line) {
  return line.size() <= 5 && absl::StartsWithIgnoreCase(line, "sep=");
}

bool CouldBeInTable(const Cells& cells, const Table& table, size_t fewest_filled) {
  // The upper half of a header of two lines, whose column would otherwise go unread.
  const auto names_column = [&](const std::string& cell) {
    return table.names.Find(cell) != nullptr;
  };
  if (std::ranges::any_of(cells, names_column)) return true;
  const size_t at = table.id_position();
  return at < cells.size() && !cells[at].empty() && CountFilled(cells) >= fewest_filled;
}

bool IsTitle(std::string_view line, const Table& table, size_t fewest_filled) {
  const Cells cells = CellsAboveHeader(table.separators, line);
  if (IsMarkedAsTitle(cells.front()) || NamesSeparator(Trim(line))) return true;
  // A list that was joined above this one may have another separator.
  return !CouldBeInTable(cells, table, fewest_filled) &&
         !CouldBeInTable(CellsAboveHeader(kSeparators, line), table, fewest_filled);
}

}  // namespace

bool IsMarkedAsTitle(std::string_view cell) { return cell == "#" || cell.starts_with("# "); }

void CheckTitle(const std::deque<TextLine>& above, const Table& table, size_t fewest_filled,
                ListProblems& problems) {
  const absl::Status doubt = WithCause(
      absl::InvalidArgumentError(
          "it is above the header, but could be a row; if it is one, move the header to the top"),
      Cause::kMaybeTitle);
  for (const TextLine& line : above) {
    if (!IsTitle(line.text, table, fewest_filled)) problems.Add(line.number, doubt);
  }
}

}  // namespace keygrove
