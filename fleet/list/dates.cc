#include "fleet/list/dates.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"

namespace keygrove {
namespace {

// From 1; 0 for any other word.
int NumberOfMonth(std::string_view word) {
  constexpr auto kMonths = std::to_array<std::string_view>(
      {"january", "february", "march", "april", "may", "june", "july", "august", "september",
       "october", "november", "december"});
  for (int i = 0; word.size() >= 3 && i < std::ssize(kMonths); ++i) {
    if (kMonths[i].starts_with(word)) return i + 1;
  }
  return 0;
}

// A day, a month, a year of two or four digits, or a part of a time.
std::optional<int> NumberInDate(std::string_view word) {
  const bool is_year = word.size() == 4 && (word.starts_with("19") || word.starts_with("20"));
  int number = 0;
  if ((word.size() > 2 && !is_year) || !absl::SimpleAtoi(word, &number)) return std::nullopt;
  return number % 100;
}

std::string_view WithoutTimeAfterDate(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return text;
  return text.substr(0, text.find_last_of(" t", colon));
}

}  // namespace

bool IsMonth(std::string_view word) { return NumberOfMonth(word) > 0; }

std::optional<SpreadsheetDate> SpreadsheetDate::Read(std::string_view text) {
  text = WithoutTimeAfterDate(text);
  if (std::ranges::count(text, '.') == 1) return std::nullopt;  // A decimal.
  const bool is_time = absl::StrContains(text, ':');
  SpreadsheetDate date;
  size_t months = 0;
  while (!text.empty()) {
    const auto is_same_kind =
        absl::ascii_isdigit(text[0]) ? absl::ascii_isdigit : absl::ascii_isalpha;
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_same_kind));
    if (word.empty()) {
      if (!absl::StrContains("-/.: ", text[0])) return std::nullopt;
    } else if (const std::optional<int> number = NumberInDate(word)) {
      date.numbers.push_back(*number);
    } else if (IsMonth(word)) {
      date.numbers.push_back(NumberOfMonth(word));
      ++months;
    } else if (!is_time || (word != "am" && word != "pm")) {
      return std::nullopt;
    }
    text.remove_prefix(std::max<size_t>(word.size(), 1));
  }
  if (date.numbers.size() < 2 || date.numbers.size() > 3 || months > 1) return std::nullopt;
  date.can_be_written = date.numbers.size() == 3 || months > 0 || is_time;
  if (is_time) date.numbers.front() %= 12;
  std::erase(date.numbers, 0);
  std::ranges::sort(date.numbers);
  return date;
}

}  // namespace keygrove
