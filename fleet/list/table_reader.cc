#include "fleet/list/table_reader.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/cause.h"
#include "base/files/file_io.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "fleet/list/spreadsheet.h"
#include "fleet/list/titles.h"
#include "fleet/list/unicode.h"

namespace keygrove {
namespace {

constexpr size_t kLongestRow = 1 << 20;
constexpr std::string_view kHeaderOrId =
    "this could be a header or an id, or a title; start the list with a header that says device_id";
constexpr std::string_view kOtherHeaderOrId =
    "this could be an id, or the header of a column that has no ids; start the list with a header "
    "that says device_id";

// For a line that may be a header.
absl::Status NoIdColumn(std::string_view why, const Cells& cells) {
  const auto likely = std::ranges::find_if(cells, IsNameForIds);
  return WithCause(absl::InvalidArgumentError(why), Cause::kNeedsIdColumn,
                   likely == cells.end() ? "NAME" : absl::StrCat("\"", Shown(*likely), "\""));
}

// What spreadsheets and database shells print around a table: "Total", "-----" or "(5 rows)".
bool IsTableTrimming(std::string_view id) {
  constexpr std::string_view kSums[] = {"total", "totals", "subtotal", "grand total"};
  return std::ranges::any_of(
             kSums,
             [&](auto sum) { return absl::EqualsIgnoreCase(absl::StripSuffix(id, ":"), sum); }) ||
         (id.size() >= 3 && id.find_first_not_of("-=+ ") == std::string_view::npos) ||
         (id.starts_with('(') && (id.ends_with(" rows)") || id.ends_with(" rows affected)")));
}

bool IsComment(std::string_view id) { return IsMarkedAsTitle(id) || id.starts_with("// "); }

// What a failed download saves in place of the list.
bool IsFromWebPage(std::string_view line, bool is_bare) {
  constexpr std::string_view kStarts[] = {"<!doctype", "<html", "<?xml"};
  constexpr std::string_view kAnswers[] = {
      "not found",   "unauthorized",        "forbidden",
      "bad gateway", "access denied",       "page not found",
      "bad request", "service unavailable", "internal server error"};
  if (line.starts_with('<')) {
    return (is_bare && absl::StrContains(line, '>')) ||
           std::ranges::any_of(kStarts,
                               [&](auto start) { return absl::StartsWithIgnoreCase(line, start); });
  }
  line.remove_prefix(std::min(line.find_first_not_of("0123456789: "), line.size()));
  return is_bare && std::ranges::any_of(kAnswers, [&](auto answer) {
           return absl::EqualsIgnoreCase(line, answer);
         });
}

class TableReader {
 public:
  TableReader(TextLines& lines, const Table& table, ListProblems& problems, const TakeRow& take)
      : lines_(lines), table_(table), problems_(problems), take_(take) {
    for (size_t i = 0; i < table.header.size(); ++i) {
      const std::string& name = table.header[i];
      if (!name.empty()) named_width_ = i + 1;
      if (!name.empty() && !HasDigit(name)) header_names_.insert(absl::AsciiStrToLower(name));
    }
  }

  absl::Status Run(const std::deque<TextLine>& title) {
    while (!has_given_up_ && !problems_.is_full()) {
      KG_ASSIGN_OR_RETURN(std::optional<TextLine> line, lines_.Next());
      if (!line.has_value()) break;
      KG_RETURN_IF_ERROR(ReadRow(*std::move(line)));
    }
    CheckTitle(title, table_, rows_ > 0 ? fewest_filled_ : 1, problems_);
    return absl::OkStatus();
  }

 private:
  // A quoted cell may go on over several lines, which `line` then holds too.
  absl::Status ReadRow(TextLine line) {
    CsvRow row(table_.separators, line.text);
    while (row.is_open()) {
      KG_ASSIGN_OR_RETURN(const std::optional<TextLine> more, lines_.Next());
      if (!more.has_value() || line.text.size() > kLongestRow) {
        problems_.Add(line.number, more.has_value()
                                       ? "a quote that opens here is not closed within 1 MiB"
                                       : "a quote that opens here is never closed");
        has_given_up_ = true;
        return absl::OkStatus();
      }
      absl::StrAppend(&line.text, "\n", more->text);
      row.Continue(more->text);
    }
    if (std::ranges::all_of(row.cells(), &std::string::empty)) return absl::OkStatus();
    if (row.cells() != table_.header) return Accept(line, row);
    if (const uint64_t title = std::exchange(possible_title_, 0); title > 0) {
      problems_.Add(title,
                    "this could be an id, or the title of the list that follows; remove "
                    "either it or the header below it");
    }
    return absl::OkStatus();
  }

  absl::Status Accept(const TextLine& line, const CsvRow& csv) {
    const Cells& cells = csv.cells();
    ListRow row = {line.number, "", "", "", {}};
    for (size_t i = 0; i < std::min(cells.size(), table_.columns.size()); ++i) {
      if (table_.columns[i] != nullptr) row.*table_.columns[i] = cells[i];
    }
    if (has_marked_ids_) row.device_id = WithoutTextMark(row.device_id);
    row.others = OtherCells(cells);
    // Nothing but a device has all of an export's own cells, whatever its id.
    row.is_exported = is_export_ && cells.size() >= kOwnExportColumns &&
                      std::none_of(cells.begin(), cells.begin() + kOwnExportColumns,
                                   std::mem_fn(&std::string::empty));
    const size_t filled = CountFilled(cells);
    absl::Status status;
    if (!row.is_exported) status = CheckIsRow(Trim(line.text), cells, row.device_id);
    if (status.ok()) status = CheckQuotes(line, csv, row.device_id);
    if (status.ok()) status = CheckWidth(cells);
    if (!status.ok()) {
      problems_.Add(line.number, status);
      // Then the file is probably no bare list at all, and each line would be named.
      has_given_up_ = table_.is_bare() && rows_ == 0;
      return absl::OkStatus();
    }
    possible_title_ = rows_ > 0 && filled < fewest_filled_ ? line.number : 0;
    ++rows_;
    fewest_filled_ = std::min(fewest_filled_, filled);
    all_ids_are_ascii_ =
        all_ids_are_ascii_ && std::ranges::all_of(row.device_id, absl::ascii_isascii);
    return take_(row);
  }

  NamedCells OtherCells(const Cells& cells) const {
    const auto text_of = [&](const std::string& cell) {
      if (!is_export_) return cell;
      return has_marked_ids_ ? WithoutTextMark(cell) : WithoutFormulaMark(cell);
    };
    NamedCells others;
    const size_t end = std::min(std::max(cells.size(), named_width_), table_.header.size());
    for (size_t i = is_export_ ? kOwnExportColumns : 0; i < end; ++i) {
      const std::string& name = table_.header[i];
      std::string cell = i < cells.size() ? text_of(cells[i]) : "";
      if (table_.columns[i] != nullptr || (name.empty() && cell.empty())) continue;
      others.emplace_back(name.empty() ? absl::StrCat("column_", i + 1) : text_of(name),
                          std::move(cell));
    }
    return others;
  }

  absl::Status CheckIsRow(std::string_view line, const Cells& cells, const std::string& id) const {
    if (IsFromWebPage(line, table_.is_bare())) {
      return absl::InvalidArgumentError(
          "this is from a web page or a server's error, not a device; download the list again");
    }
    if (IsInAnotherEncoding(line)) {
      return absl::InvalidArgumentError(
          "it seems to be in another encoding than the UTF-16 above it; save all rows in one");
    }
    if (line.starts_with('{') && ParseJsonObject(line).has_value()) {
      return absl::InvalidArgumentError(
          "it is JSON, but the list did not start as JSON Lines; keep to one format");
    }
    if (table_.is_bare() && rows_ == 0 && cells.size() == 1) {
      if (IsNameForIds(id)) return NoIdColumn(kHeaderOrId, cells);
      if (IsNameForOtherColumn(id)) return NoIdColumn(kOtherHeaderOrId, cells);
    }
    KG_RETURN_IF_ERROR(CheckIsNoOtherHeader(cells, id));
    if (IsTableTrimming(id) || (IsComment(id) && !std::ranges::all_of(id.substr(1), IsNumeric))) {
      return absl::InvalidArgumentError(
          "it looks like a total, a rule or a comment; remove it or, if it is a device, give the "
          "list as JSON Lines");
    }
    return absl::OkStatus();
  }

  // Rows of ASCII that were added to a UTF-16 file read as one line of ideographs. A few real ones
  // can have such bytes too, so it takes a final newline, or a list that has no others.
  bool IsInAnotherEncoding(std::string_view line) const {
    const std::string ascii = AsciiMisreadAsUtf16(line);
    return ascii.size() >= 6 &&
           (ascii.find_first_of("\r\n", ascii.size() - 2) != std::string::npos ||
            (rows_ > 0 && all_ids_are_ascii_));
  }

  // "# 12" is an id.
  static bool IsNumeric(char c) { return c == ' ' || absl::ascii_isdigit(c); }

  absl::Status CheckIsNoOtherHeader(const Cells& cells, const std::string& id) const {
    const auto names_ids = [&](const std::string& cell) {
      return table_.names.Find(cell) == &ListRow::device_id;
    };
    if (std::ranges::any_of(cells, names_ids)) {
      return absl::InvalidArgumentError(
          "it is a second header, with other columns than the first; give all rows one header");
    }
    const size_t names = std::ranges::count_if(cells, [&](const std::string& cell) {
      return header_names_.contains(absl::AsciiStrToLower(cell));
    });
    if (id.empty() || 2 * names < CountFilled(cells)) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "it could be a second header, since it repeats the name of a column; give all rows one "
        "header or, if it is a row, rename that column");
  }

  // A stray quote takes all up to the next quote for one cell, and with it the rows between them.
  absl::Status CheckQuotes(const TextLine& line, const CsvRow& csv, const std::string& id) const {
    const bool has_several_lines = absl::StrContains(line.text, '\n');
    for (const size_t at : csv.misquoted()) {
      if (has_several_lines || (at < table_.columns.size() && table_.columns[at] != nullptr)) {
        return absl::InvalidArgumentError(
            "text follows the end of a quote that opens here; remove a stray quote, or double it");
      }
    }
    if (!has_several_lines || table_.columns.size() == 1) return absl::OkStatus();
    uint64_t number = line.number;
    for (const std::string_view each : absl::StrSplit(line.text, '\n')) {
      const std::optional<std::string_view> other = IdIfRow(each, csv.cells().size());
      if (other.has_value() && *other != id) {
        return absl::InvalidArgumentError(
            absl::StrCat("a quote that opens here takes in line ", number,
                         ", which could be a row; remove a stray quote, or reword the note"));
      }
      ++number;
    }
    return absl::OkStatus();
  }

  // The line's id, if the line would be a whole row but for the quotes around it.
  std::optional<std::string_view> IdIfRow(std::string_view line, size_t width) const {
    const std::vector<std::string_view> cells = absl::StrSplit(line, table_.separators[0]);
    if ((cells.size() != width && cells.size() != table_.columns.size()) ||
        cells.size() <= id_position_ || table_.IsProse(line)) {
      return std::nullopt;
    }
    // An export quotes whatever lines its other columns have, and only its rows say `taken`.
    if (is_export_ && cells.size() >= kOwnExportColumns) {
      const std::string taken = absl::AsciiStrToLower(Trim(cells[kOwnExportColumns - 1]));
      if (!taken.empty() && taken != "true" && taken != "false") return std::nullopt;
    }
    const std::string_view id = Trim(cells[id_position_]);
    if (id.empty() || absl::StrContains(id, '"')) return std::nullopt;
    return id;
  }

  absl::Status CheckWidth(const Cells& cells) const {
    const size_t width = table_.columns.size();
    if (cells.size() > width &&
        !std::all_of(cells.begin() + width, cells.end(), std::mem_fn(&std::string::empty))) {
      if (table_.is_bare()) {
        return NoIdColumn("it has several cells, but no line above it names a column device_id",
                          cells);
      }
      return absl::InvalidArgumentError(
          "it has more cells than the header; put a value that holds a separator in quotes");
    }
    if (cells.size() == 1 && width > 1 &&
        cells[0].find_first_of(kSeparators) != std::string::npos) {
      return absl::InvalidArgumentError(
          "it seems to use another separator than the header; if not, give it all its cells");
    }
    return absl::OkStatus();
  }

  TextLines& lines_;
  const Table& table_;
  ListProblems& problems_;
  const TakeRow& take_;

  const size_t id_position_ = table_.id_position();
  const bool is_export_ = IsExportHeader(table_.header);
  const bool has_marked_ids_ = !table_.is_bare() && table_.header[id_position_] == kMarkedIdColumn;
  absl::flat_hash_set<std::string> header_names_;
  size_t named_width_ = 0;  // A spreadsheet may save thousands of empty columns after these.
  uint64_t rows_ = 0;
  size_t fewest_filled_ = SIZE_MAX;
  bool all_ids_are_ascii_ = true;
  uint64_t possible_title_ = 0;  // The last row's line, if a header after it would make it one.
  bool has_given_up_ = false;
};

}  // namespace

absl::Status ReadTable(TextLines& lines, const Table& table, const std::deque<TextLine>& title,
                       ListProblems& problems, const TakeRow& take) {
  return TableReader(lines, table, problems, take).Run(title);
}

}  // namespace keygrove
