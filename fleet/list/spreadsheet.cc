#include "fleet/list/spreadsheet.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "fleet/list/dates.h"
#include "fleet/list/unicode.h"

namespace keygrove {
namespace {

// `text` is in lower case.
bool ReadsAsValue(std::string_view text) {
  if (text == "true" || text == "false") return true;
  if (!HasDigit(text)) return false;
  const bool starts_with_letter = absl::ascii_isalpha(text[0]);
  std::string letters(text);
  std::ranges::replace_if(letters, [](char c) { return !absl::ascii_isalpha(c); }, ' ');
  const std::vector<std::string_view> words = absl::StrSplit(letters, ' ', absl::SkipEmpty());
  return std::ranges::all_of(words, [&](std::string_view word) {
    // As in 12e4, 2024-05-01t08:00z and 8 am.
    const bool is_mark = word == "e" || word == "t" || word == "z" || word == "am" || word == "pm";
    return IsMonth(word) || (is_mark && !starts_with_letter);
  });
}

constexpr std::string_view kExportColumnsAfterId = ",params,public_key,taken";
constexpr size_t kDigitsThatExcelKeeps = 15;

// Some spreadsheets read full-width signs and digits as plain ones.
std::string AsSpreadsheetReads(std::string_view text) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(Unadorned(text)));
}

bool IsDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

// It starts with a control character, so that it is no id.
std::string FormOfDate(const std::vector<int>& numbers) {
  return absl::StrCat("\n", absl::StrJoin(numbers, " "));
}

std::string_view WithoutAnyTextMark(std::string_view id) {
  return CellText(id.substr(std::min(id.find_first_not_of('\''), id.size())));
}

std::optional<SpreadsheetDate> DateIn(std::string_view id) {
  return SpreadsheetDate::Read(absl::AsciiStrToLower(WithoutAnyTextMark(id)));
}

std::string FormOfText(std::string_view id) {
  id = WithoutAnyTextMark(id);
  if (absl::EqualsIgnoreCase(id, "true") || absl::EqualsIgnoreCase(id, "false")) {
    return absl::AsciiStrToLower(id);
  }
  const std::string_view number = absl::StripPrefix(id, "+");
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(number, absl::MaxSplits('.', 1));
  if (IsDigits(number)) {
    id = number;
  } else if (IsDigits(parts.first) && IsDigits(parts.second)) {
    id = absl::StripSuffix(number.substr(0, number.find_last_not_of('0') + 1), ".");
  }
  return std::string(id.substr(std::min(id.find_first_not_of("'0"), id.size())));
}

}  // namespace

std::string ExportHeader(bool marks_ids) {
  return absl::StrCat(kMarkedIdColumn.substr(marks_ids ? 0 : 1), kExportColumnsAfterId);
}

bool IsExportHeader(const Cells& header) {
  if (header.size() < kOwnExportColumns) return false;
  const std::string line = absl::StrJoin(header.begin(), header.begin() + kOwnExportColumns, ",");
  return line == ExportHeader(false) || line == ExportHeader(true);
}

std::string CsvCell(std::string_view text) {
  if (text.find_first_of(",;|\" \t\r\n") == std::string_view::npos) return std::string(text);
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

bool StartsAsFormula(std::string_view text) {
  const std::string plain = AsSpreadsheetReads(text);
  if (plain.empty() || !absl::StrContains("=+-@", plain[0])) return false;
  const bool is_signed_number = (plain[0] == '+' || plain[0] == '-') && IsDigits(plain.substr(1));
  return !is_signed_number;
}

std::string KeptAsText(std::string_view text) {
  const std::string plain = AsSpreadsheetReads(text);
  const bool is_at_risk = StartsAsFormula(text) || plain.starts_with('\'') || ReadsAsValue(plain);
  return absl::StrCat(is_at_risk ? "'" : "", text);
}

std::string WithoutTextMark(std::string_view text) {
  return std::string(absl::StripPrefix(text, "'"));
}

std::string KeptFromRunning(std::string_view text) {
  const size_t marks = std::min(text.find_first_not_of('\''), text.size());
  return absl::StrCat(StartsAsFormula(text.substr(marks)) ? "'" : "", text);
}

std::string WithoutFormulaMark(std::string_view text) {
  std::string without = WithoutTextMark(text);
  return KeptFromRunning(without) == text ? without : std::string(text);
}

std::vector<std::string> ResavedForms(std::string_view id) {
  std::vector<std::string> forms = {FormOfText(id)};
  if (const std::optional<SpreadsheetDate> date = DateIn(id)) {
    forms.push_back(FormOfDate(date->numbers));
  } else if (forms.front().size() > kDigitsThatExcelKeeps && IsDigits(forms.front())) {
    std::string cut = forms.front();
    std::fill(cut.begin() + kDigitsThatExcelKeeps, cut.end(), '0');
    if (cut != forms.front()) forms.push_back(std::move(cut));
  }
  return forms;
}

std::vector<std::string> FormsOfOriginals(std::string_view id) {
  std::vector<std::string> forms = {FormOfText(id)};
  const std::optional<SpreadsheetDate> date = DateIn(id);
  if (!date.has_value() || !date->can_be_written) return forms;
  forms.push_back(FormOfDate(date->numbers));
  // A spreadsheet adds the year to "1-2", and the day to "2031-05".
  for (int added = 0; added < std::ssize(date->numbers); ++added) {
    std::vector<int> typed = date->numbers;
    typed.erase(typed.begin() + added);
    forms.push_back(FormOfDate(typed));
  }
  return forms;
}

}  // namespace keygrove
