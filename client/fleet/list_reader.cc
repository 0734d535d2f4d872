#include "client/fleet/list_reader.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "client/fleet/text_lines.h"

namespace keygrove {
namespace {

using Cells = std::vector<std::string>;
using Take = std::function<absl::Status(const ListRow&)>;
using Column = std::string ListRow::*;

constexpr uint64_t kProblemsShown = 20;
constexpr size_t kLinesBeforeHeader = 100;
constexpr size_t kLongestRow = 1 << 20;
constexpr std::string_view kSeparators = ",;\t|";

// Also of no-break and zero-width spaces, and the byte-order marks that joined files have inside.
std::string_view Trim(std::string_view text) {
  for (size_t before = text.size() + 1; text.size() < before;) {
    before = text.size();
    text = absl::StripAsciiWhitespace(text);
    for (const std::string_view blank : {"\xc2\xa0", "\xe2\x80\x8b", "\xef\xbb\xbf"}) {
      text = absl::StripSuffix(absl::StripPrefix(text, blank), blank);
    }
  }
  return text;
}

std::string Letters(std::string_view name) {
  std::string letters = absl::AsciiStrToLower(name);
  std::erase_if(letters, [](char c) { return !absl::ascii_isalnum(c); });
  return letters;
}

Column ColumnNamed(std::string_view name) {
  const std::string letters = Letters(name);
  if (letters == "deviceid") return &ListRow::device_id;
  if (letters == "params" || letters == "parameters" || letters == "parameterset") {
    return &ListRow::params;
  }
  if (letters == "recipient" || letters == "recipientkey") return &ListRow::recipient;
  return nullptr;
}

// ="007" is how one makes a spreadsheet keep leading zeros.
std::string CellText(std::string_view cell) {
  cell = Trim(cell);
  if (cell.size() >= 3 && cell.starts_with("=\"") && cell.find('"', 2) == cell.size() - 1) {
    cell = Trim(cell.substr(2, cell.size() - 3));
  }
  return std::string(cell);
}

// RFC 4180, with any of `separators`. Nothing if the text ends inside quotes.
std::optional<Cells> Split(std::string_view text, std::string_view separators) {
  Cells cells(1);
  bool in_quotes = false;
  for (size_t i = 0; i < text.size(); ++i) {
    std::string& cell = cells.back();
    if (text[i] == '"' && in_quotes && text.substr(i + 1).starts_with('"')) {
      cell += text[i++];
    } else if (text[i] == '"' && (in_quotes || Trim(cell).empty())) {
      in_quotes = !in_quotes;
    } else if (!in_quotes && separators.find(text[i]) != std::string_view::npos) {
      cells.emplace_back();
    } else {
      cell += text[i];
    }
  }
  if (in_quotes) return std::nullopt;
  std::ranges::transform(cells, cells.begin(), CellText);
  return cells;
}

struct Table {
  std::string_view separators = kSeparators;
  Cells header;  // Empty for a bare list.
  std::vector<Column> columns = {&ListRow::device_id};
};

std::optional<Table> TableWithHeader(std::string_view line) {
  std::optional<Table> best;
  for (size_t i = 0; i < kSeparators.size(); ++i) {
    Table table = {kSeparators.substr(i, 1), {}, {}};
    table.header = Split(line, table.separators).value_or(Cells());
    std::ranges::transform(table.header, std::back_inserter(table.columns), ColumnNamed);
    if (std::ranges::count(table.columns, &ListRow::device_id) > 0 &&
        (!best.has_value() || table.header.size() > best->header.size())) {
      best = table;
    }
  }
  if (best.has_value() && best->header.size() == 1) best->separators = kSeparators;
  return best;
}

bool LooksLikeAnotherHeader(std::string_view cell) {
  constexpr std::string_view kNames[] = {"id",        "ids",    "device",  "devices",
                                         "deviceids", "serial", "serials", "serialnumber",
                                         "name",      "sn"};
  return std::ranges::count(kNames, Letters(cell)) > 0;
}

absl::StatusOr<ListRow> RowOf(const Table& table, uint64_t line, const Cells& cells) {
  ListRow row = {line, "", "", ""};
  for (size_t i = 0; i < cells.size(); ++i) {
    if (i < table.columns.size()) {
      if (table.columns[i] != nullptr) row.*table.columns[i] = cells[i];
    } else if (!cells[i].empty()) {
      return absl::InvalidArgumentError(
          table.header.empty()
              ? "it has several cells, but no line above it names a column device_id"
              : "it has more cells than the header; put a value that holds a separator in quotes");
    }
  }
  if (ColumnNamed(row.device_id) == &ListRow::device_id) {
    return absl::InvalidArgumentError("it is a second header, with other columns than the first");
  }
  return row;
}

// A quoted cell may go on over several lines.
absl::StatusOr<std::optional<Cells>> ReadCells(TextLines& lines, std::string text,
                                               const Table& table) {
  std::optional<Cells> cells = Split(text, table.separators);
  while (!cells.has_value() && text.size() < kLongestRow) {
    KG_ASSIGN_OR_RETURN(const std::optional<TextLine> more, lines.Next());
    if (!more.has_value()) break;
    absl::StrAppend(&text, "\n", more->text);
    if (more->text.find('"') != std::string::npos) cells = Split(text, table.separators);
  }
  return cells;
}

absl::Status ReadTable(TextLines& lines, const Table& table, ListProblems& problems,
                       const Take& take) {
  for (bool is_first = true;;) {
    KG_ASSIGN_OR_RETURN(const std::optional<TextLine> line, lines.Next());
    if (!line.has_value()) return absl::OkStatus();
    KG_ASSIGN_OR_RETURN(const std::optional<Cells> cells, ReadCells(lines, line->text, table));
    if (!cells.has_value()) {
      problems.Add(line->number, "a quote that opens here is never closed");
      return absl::OkStatus();
    }
    if (std::ranges::all_of(*cells, &std::string::empty) || *cells == table.header) continue;
    const absl::StatusOr<ListRow> row = RowOf(table, line->number, *cells);
    const bool may_be_header = std::exchange(is_first, false) && table.header.empty();
    if (!row.ok()) {
      problems.Add(line->number, row.status().message());
      if (may_be_header) return absl::OkStatus();
    } else if (may_be_header && LooksLikeAnotherHeader(row->device_id)) {
      problems.Add(line->number, "this could be a header or an id; a header must say device_id");
    } else {
      KG_RETURN_IF_ERROR(take(*row));
    }
  }
}

absl::Status ReadJsonLines(TextLines& lines, ListProblems& problems, const Take& take) {
  while (true) {
    KG_ASSIGN_OR_RETURN(const std::optional<TextLine> line, lines.Next());
    if (!line.has_value()) return absl::OkStatus();
    if (Trim(line->text).empty()) continue;
    const std::optional<TextFields> fields = ParseJsonObject(Trim(line->text));
    if (!fields.has_value()) {
      problems.Add(line->number, "it is not one JSON object; JSON Lines has one on each line");
      continue;
    }
    ListRow row = {line->number, "", "", ""};
    for (const auto& [name, value] : *fields) {
      const Column column = ColumnNamed(name);
      if (column == nullptr) continue;
      if (!(row.*column).empty()) problems.Add(line->number, "two of its fields mean the same");
      row.*column = Trim(value);
    }
    KG_RETURN_IF_ERROR(take(row));
  }
}

bool StartsJson(std::string_view line) {
  const bool is_array = absl::ConsumePrefix(&line, "[");
  line = Trim(line);
  if (!absl::ConsumePrefix(&line, "{")) return is_array && (line.empty() || line[0] == '"');
  return Trim(line).empty() || Trim(line).starts_with('"');  // Not an id such as {0A1B-...}.
}

}  // namespace

void ListProblems::Add(uint64_t line, std::string_view problem) {
  if (++count_ > kProblemsShown) return;
  absl::StrAppend(&text_, text_.empty() ? "" : "\n", Shown(list_), " line ", line, ": ", problem);
}

absl::Status ListProblems::status() const {
  if (count_ == 0) return absl::OkStatus();
  if (count_ <= kProblemsShown) return absl::InvalidArgumentError(text_);
  return absl::InvalidArgumentError(
      absl::StrCat(text_, "\nand ", count_ - kProblemsShown, " more"));
}

absl::Status ReadList(const std::filesystem::path& path, ListProblems& problems, const Take& take) {
  KG_ASSIGN_OR_RETURN(TextLines lines, TextLines::Open(path));
  std::deque<TextLine> start;
  while (start.size() < kLinesBeforeHeader) {
    KG_ASSIGN_OR_RETURN(const std::optional<TextLine> line, lines.Next());
    if (!line.has_value()) break;
    if (Trim(line->text).empty()) continue;
    if (start.empty() && StartsJson(Trim(line->text))) {
      lines.PutBack({*line});
      return ReadJsonLines(lines, problems, take);
    }
    if (const std::optional<Table> table = TableWithHeader(line->text)) {
      for (const Column column : table->columns) {
        if (column == nullptr || std::ranges::count(table->columns, column) == 1) continue;
        problems.Add(line->number, "two of its columns mean the same");
        return absl::OkStatus();
      }
      return ReadTable(lines, *table, problems, take);
    }
    start.push_back(*line);
  }
  lines.PutBack(std::move(start));
  return ReadTable(lines, Table(), problems, take);
}

}  // namespace keygrove
