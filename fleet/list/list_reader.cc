#include "fleet/list/list_reader.h"

#include <deque>
#include <optional>

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "fleet/list/json_reader.h"
#include "fleet/list/table_reader.h"
#include "fleet/list/unicode.h"

namespace keygrove {
namespace {

constexpr size_t kLinesBeforeHeader = 100;

// Leaves the first line that is not blank to be read again.
absl::StatusOr<bool> StartsAsJson(TextLines& lines) {
  while (true) {
    KG_ASSIGN_OR_RETURN(const std::optional<TextLine> line, lines.NextPiece());
    if (!line.has_value()) return false;
    if (Trim(line->text).empty() && !line->goes_on) continue;
    lines.PutBack({*line});
    return StartsJson(Trim(line->text));
  }
}

}  // namespace

absl::StatusOr<std::string> ReadList(const std::filesystem::path& path, const ListLimits& limits,
                                     ListProblems& problems, const TakeRow& take,
                                     const ColumnNames& names) {
  KG_ASSIGN_OR_RETURN(TextLines lines, TextLines::Open(path, limits));
  const TakeRow count_and_take = [&](const ListRow& row) {
    KG_RETURN_IF_ERROR(lines.CountDevice(row.line));
    return take(row);
  };
  KG_ASSIGN_OR_RETURN(const bool is_json, StartsAsJson(lines));
  if (is_json) {
    KG_RETURN_IF_ERROR(ReadJsonRows(lines, names, problems, count_and_take));
    return "";
  }
  std::deque<TextLine> start;
  while (start.size() < kLinesBeforeHeader) {
    KG_ASSIGN_OR_RETURN(const std::optional<TextLine> line, lines.Next());
    if (!line.has_value()) break;
    if (Trim(line->text).empty()) continue;
    if (const std::optional<Table> table = Table::WithHeader(line->text, names)) {
      if (const absl::Status status = table->CheckColumns(); !status.ok()) {
        problems.Add(line->number, status.message());
        return "";
      }
      KG_RETURN_IF_ERROR(ReadTable(lines, *table, start, problems, count_and_take));
      if (start.empty()) return "";
      return absl::StrCat("what is above the header on line ", line->number,
                          " is taken for a title, and gets no key");
    }
    start.push_back(*line);
  }
  if (!names.own_id_column().empty()) {
    return AboutFile(path, absl::InvalidArgumentError(absl::StrCat(
                               "none of its first lines is a header with the column \"",
                               Shown(names.own_id_column()), "\"")));
  }
  // Few ids have no digit, and no one can know every name that a column may have.
  std::string doubt;
  if (!start.empty() && !HasDigit(start.front().text)) {
    doubt = absl::StrCat("it has no header, so \"", Shown(Trim(start.front().text)), "\" on line ",
                         start.front().number, " is taken for a device");
  }
  lines.PutBack(std::move(start));
  KG_RETURN_IF_ERROR(ReadTable(lines, Table(), {}, problems, count_and_take));
  return doubt;
}

}  // namespace keygrove
