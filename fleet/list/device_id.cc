#include "fleet/list/device_id.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "base/text.h"
#include "fleet/list/unicode.h"

namespace keygrove {
namespace {

constexpr size_t kLongestId = 256;

// 1.23E+11, 1,23E+11 or 1e+15, but not the hex digits 12E4.
bool IsScientific(std::string_view id) {
  const size_t at = absl::AsciiStrToUpper(id).find("E+");
  const auto is_number = [](std::string_view text) {
    return !text.empty() && absl::ascii_isdigit(text[0]) &&
           text.find_first_not_of("0123456789.,") == std::string_view::npos;
  };
  return at != std::string::npos && is_number(id.substr(0, at)) && is_number(id.substr(at + 2));
}

// Spreadsheets translate these, so this goes by their form: #REF!, #NAME?, #N/A, the ##### of a
// narrow column and LibreOffice's Err:502. The id #12 or #A7 has none of these forms.
bool IsSpreadsheetError(std::string_view id) {
  if (id.size() == 7 && id.starts_with("Err:")) {
    return std::ranges::all_of(id.substr(4), absl::ascii_isdigit);
  }
  if (id.size() < 2 || id[0] != '#') return false;
  constexpr std::string_view kUnmarked[] = {"#NV",       "#NA",         "#GETTING_DATA",    "#YOK",
                                            "#HIÁNYZIK", "#NEDOSTUPNÝ", "#NENÍ_K_DISPOZICI"};
  return id.ends_with('!') || id.ends_with('?') || (absl::StrContains(id, '/') && !HasDigit(id)) ||
         id.find_first_not_of('#') == std::string_view::npos ||
         std::ranges::any_of(kUnmarked,
                             [&](auto name) { return absl::EqualsIgnoreCase(id, name); });
}

// An editor shows two rows where there is one of these: U+0085, U+2028 or U+2029.
bool HasUnicodeLineBreak(std::string_view id) {
  return absl::StrContains(id, "\xc2\x85") || absl::StrContains(id, "\xe2\x80\xa8") ||
         absl::StrContains(id, "\xe2\x80\xa9");
}

}  // namespace

absl::Status CheckId(const std::string& id) {
  const auto wrong = [&](std::string_view what) {
    return absl::InvalidArgumentError(
        absl::StrCat("device_id \"", Shown(id.substr(0, kLongestId)), "\" ", what));
  };
  if (id.empty()) return absl::InvalidArgumentError("device_id is empty");
  if (id.size() > kLongestId) return wrong("is longer than 256 bytes");
  if (!IsUtf8(id)) {
    return absl::InvalidArgumentError(
        "device_id is in some other encoding than UTF-8 or UTF-16; save the list as \"CSV UTF-8\"");
  }
  if (std::ranges::any_of(id, absl::ascii_iscntrl)) return wrong("holds a control character");
  if (HasUnicodeLineBreak(id)) return wrong("holds a line break");
  if (IsSpreadsheetError(id)) {
    return wrong("is a spreadsheet's error value; mend the formula, and save the list again");
  }
  if (IsScientific(id)) {
    return wrong("looks like a number that a spreadsheet has rounded; format the column as text");
  }
  return absl::OkStatus();
}

}  // namespace keygrove
