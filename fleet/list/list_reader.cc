#include "fleet/list/list_reader.h"

#include <deque>
#include <optional>

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "fleet/list/json_reader.h"
#include "fleet/list/table_reader.h"

namespace keygrove {
namespace {

constexpr size_t kLinesBeforeHeader = 100;

}  // namespace

absl::StatusOr<uint64_t> ReadList(const std::filesystem::path& path, const ListLimits& limits,
                                  ListProblems& problems, const TakeRow& take,
                                  const ColumnNames& names) {
  KG_ASSIGN_OR_RETURN(TextLines lines, TextLines::Open(path, limits));
  const TakeRow count_and_take = [&](const ListRow& row) {
    KG_RETURN_IF_ERROR(lines.CountDevice(row.line));
    return take(row);
  };
  std::deque<TextLine> start;
  while (start.size() < kLinesBeforeHeader) {
    KG_ASSIGN_OR_RETURN(const std::optional<TextLine> line, lines.Next());
    if (!line.has_value()) break;
    if (Trim(line->text).empty()) continue;
    if (start.empty() && StartsJson(Trim(line->text))) {
      lines.PutBack({*line});
      KG_RETURN_IF_ERROR(ReadJsonRows(lines, names, problems, count_and_take));
      return 0;
    }
    if (const std::optional<Table> table = Table::WithHeader(line->text, names)) {
      if (const absl::Status status = table->CheckColumns(); !status.ok()) {
        problems.Add(line->number, status.message());
        return 0;
      }
      KG_RETURN_IF_ERROR(ReadTable(lines, *table, start, problems, count_and_take));
      return start.empty() ? 0 : line->number;
    }
    start.push_back(*line);
  }
  if (!names.own_id_column().empty()) {
    return AboutFile(path, absl::InvalidArgumentError(absl::StrCat(
                               "none of its first lines is a header with the column \"",
                               Shown(names.own_id_column()), "\"")));
  }
  lines.PutBack(std::move(start));
  KG_RETURN_IF_ERROR(ReadTable(lines, Table(), {}, problems, count_and_take));
  return 0;
}

}  // namespace keygrove
