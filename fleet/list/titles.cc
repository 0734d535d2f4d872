#include "fleet/list/titles.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace keygrove {
namespace {

constexpr uint64_t kLongestBareTitle = 5;

struct TitleLine {
  uint64_t number = 0;
  bool could_be_row = false;
  // The shapes of its cells, if a second line with the same would make both look like rows.
  std::string pattern;
};

// As in "Exported: 1 May".
bool IsLabel(std::string_view cell) { return cell.ends_with(':') || absl::StrContains(cell, ": "); }

// A title of one word is written as a word: "Inventory", but not "b7" or "left-gate".
bool IsWrittenLikeAnId(std::string_view cell) {
  if (HasSeveralWords(cell) || IsNameForIds(cell)) return false;
  return ShapeOf(cell) != "a" || absl::ascii_islower(cell[0]);
}

size_t CountFilled(const Cells& cells) {
  return cells.size() - std::ranges::count(cells, std::string());
}

TitleLine JudgeTitleLine(const TextLine& line, const Table& table, const IdShapes& ids) {
  // A list that was joined above this one may have another separator.
  CsvRow row(kSeparators, line.text);
  if (row.is_open()) row = CsvRow(kSeparators, absl::StrReplaceAll(line.text, {{"\"", ""}}));
  const Cells& cells = row.cells();
  TitleLine judged = {line.number, false, ""};
  const auto first = std::ranges::find_if_not(cells, &std::string::empty);
  if (first == cells.end()) return judged;
  if (IsComment(*first) || IsLabel(*first) || absl::StartsWithIgnoreCase(*first, "sep=")) {
    judged.could_be_row = ids.Has(*first);
    return judged;
  }
  const bool is_prose = table.IsProse(line.text);
  const size_t at = table.id_position();
  const std::string& id = !is_prose && at < cells.size() && !cells[at].empty() ? cells[at] : *first;
  const auto belongs_in_table = [&](const std::string& cell) {
    return (HasDigit(cell) && ids.Has(cell)) || table.names.Find(cell) != nullptr;
  };
  const bool fills_table = CountFilled(cells) >= std::max<size_t>(CountFilled(table.header), 2);
  judged.could_be_row =
      ids.Has(id) || IsWrittenLikeAnId(id) ||
      (!is_prose && (fills_table || std::ranges::any_of(cells, belongs_in_table)));
  if (HasDigit(id) || !HasSeveralWords(id) || CountFilled(cells) > 1) {
    for (const std::string& cell : cells) absl::StrAppend(&judged.pattern, ShapeOf(cell), "\n");
  }
  return judged;
}

}  // namespace

bool IsComment(std::string_view cell) {
  return cell == "#" || cell.starts_with("# ") || cell.starts_with("// ");
}

void CheckTitle(const std::deque<TextLine>& above, const Table& table, const IdShapes& ids,
                ListProblems& problems) {
  std::vector<TitleLine> lines;
  std::map<std::string, int> patterns;
  for (const TextLine& line : above) {
    ++patterns[lines.emplace_back(JudgeTitleLine(line, table, ids)).pattern];
  }
  for (const TitleLine& line : lines) {
    if (line.could_be_row || (!line.pattern.empty() && patterns[line.pattern] > 1)) {
      problems.Add(line.number,
                   "it is above the header, but could be a row; move the header to the top or, "
                   "if this is a title, start it with \"# \"");
    }
  }
}

void BareListStart::Tally::Add(bool has_trait) {
  if (!has_trait) {
    ++others;
  } else if (others == 0) {
    ++leading;
  } else {
    recurs = true;
  }
}

bool BareListStart::Tally::IsOnlyAtStart() const {
  return !recurs && leading > 0 && leading <= kLongestBareTitle && others > leading;
}

void BareListStart::Add(const ListRow& row) {
  if (first_line_ == 0) first_line_ = row.line;
  // An id in hex lacks digits now and then.
  const auto is_hex = [](char c) { return absl::ascii_isxdigit(c) || absl::ascii_ispunct(c); };
  without_digits_.Add(!HasDigit(row.device_id) && !std::ranges::all_of(row.device_id, is_hex));
  of_several_words_.Add(HasSeveralWords(row.device_id));
}

std::optional<uint64_t> BareListStart::OddLine() const {
  if (without_digits_.IsOnlyAtStart() || of_several_words_.IsOnlyAtStart()) return first_line_;
  return std::nullopt;
}

}  // namespace keygrove
