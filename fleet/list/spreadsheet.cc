#include "fleet/list/spreadsheet.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "fleet/list/id_shapes.h"
#include "fleet/list/unicode.h"

namespace keygrove {
namespace {

bool IsMonth(std::string_view word) {
  constexpr std::string_view kMonths[] = {"january",   "february", "march",    "april",
                                          "may",       "june",     "july",     "august",
                                          "september", "october",  "november", "december"};
  return word.size() >= 3 && std::ranges::any_of(kMonths, [&](std::string_view month) {
           return month.starts_with(word);
         });
}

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

}  // namespace

std::string CsvCell(std::string_view text) {
  if (text.find_first_of(",;|\" \t\r\n") == std::string_view::npos) return std::string(text);
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

std::string KeptAsText(std::string_view text) {
  // Some spreadsheets read full-width signs and digits as plain ones.
  const std::string plain = absl::AsciiStrToLower(absl::StripAsciiWhitespace(Unadorned(text)));
  const bool is_at_risk =
      !plain.empty() && (absl::StrContains("=+-@'", plain[0]) || ReadsAsValue(plain));
  return absl::StrCat(is_at_risk ? "'" : "", text);
}

std::string_view WithoutPadding(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of("'0"), text.size()));
}

}  // namespace keygrove
