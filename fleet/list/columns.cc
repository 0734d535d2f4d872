#include "fleet/list/columns.h"

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "fleet/list/unicode.h"

namespace keygrove {
namespace {

constexpr size_t kLongestShownName = 80;

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// "unitSerial_no2" has "unit", "serial" and "no".
std::vector<std::string> WordsOfName(std::string_view name) {
  std::vector<std::string> words;
  char before = ' ';
  for (const char c : name) {
    if (absl::ascii_isalpha(c)) {
      if (!absl::ascii_isalpha(before) || (absl::ascii_islower(before) && absl::ascii_isupper(c))) {
        words.emplace_back();
      }
      words.back() += absl::ascii_tolower(c);
    }
    before = c;
  }
  return words;
}

// A slip is a letter that is wrong, missing, extra, or swapped with the next.
bool IsWithinSlips(std::string_view typed, std::string_view meant, int slips) {
  while (!typed.empty() && !meant.empty() && typed[0] == meant[0]) {
    typed.remove_prefix(1);
    meant.remove_prefix(1);
  }
  if (typed.empty() || meant.empty()) {
    return std::cmp_less_equal(typed.size() + meant.size(), slips);
  }
  if (slips == 0) return false;
  const auto rest_fits = [&](size_t from_typed, size_t from_meant) {
    return IsWithinSlips(typed.substr(from_typed), meant.substr(from_meant), slips - 1);
  };
  const bool is_swap =
      typed.size() > 1 && meant.size() > 1 && typed[0] == meant[1] && typed[1] == meant[0];
  return rest_fits(1, 1) || rest_fits(1, 0) || rest_fits(0, 1) || (is_swap && rest_fits(2, 2));
}

// "recipe" and "receipt" stay out of reach.
bool IsNearRecipient(std::string_view word) {
  return absl::StrContains(word, "recipient") || IsWithinSlips(word, "recipient", 2) ||
         IsWithinSlips(word, "recipients", 2) || IsWithinSlips(word, "recipientkey", 2) ||
         IsOneOf(word, {"recip", "recips", "recipkey", "rcpt", "rcpts", "rcptkey", "recpt",
                        "sealto", "sealedto", "sealfor", "sealkey", "sealingkey", "encryptto"});
}

// So do "parts" and "perimeter".
bool IsNearParams(std::string_view word) {
  return absl::StrContains(word, "param") || IsWithinSlips(word, "params", 1) ||
         IsWithinSlips(word, "paramset", 1) || IsWithinSlips(word, "parameter", 1) ||
         IsWithinSlips(word, "parameters", 1) || IsWithinSlips(word, "parameterset", 2) ||
         IsOneOf(word, {"parm", "pset"});
}

// Unlike Letters it keeps other scripts, in which a whole name may be written.
std::string EssenceOf(std::string_view name) {
  std::string essence = absl::AsciiStrToLower(Composed(name));
  std::erase_if(essence, [](char c) { return absl::ascii_isascii(c) && !absl::ascii_isalnum(c); });
  return essence.empty() ? std::string(absl::StripAsciiWhitespace(name)) : essence;
}

}  // namespace

std::string Letters(std::string_view name) {
  std::string letters = absl::AsciiStrToLower(name);
  std::erase_if(letters, [](char c) { return !absl::ascii_isalnum(c); });
  return letters;
}

absl::StatusOr<ColumnNames> ColumnNames::WithIdColumn(std::string_view name) {
  ColumnNames names;
  const Column usual = names.Find(name);
  if (name.empty() || usual == &ListRow::device_id) return names;
  if (usual != nullptr || EssenceOf(name).empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the column of ids cannot be \"", Shown(name), "\""));
  }
  names.own_id_column_ = name;
  names.own_id_essence_ = EssenceOf(name);
  return names;
}

Column ColumnNames::Find(std::string_view name) const {
  const std::string letters = Letters(name);
  if (own_id_column_.empty() ? letters == "deviceid" : EssenceOf(name) == own_id_essence_) {
    return &ListRow::device_id;
  }
  if (IsOneOf(letters, {"params", "parameters", "parameterset"})) return &ListRow::params;
  if (IsOneOf(letters, {"recipient", "recipientkey"})) return &ListRow::recipient;
  return nullptr;
}

absl::Status CheckUnreadColumn(std::string_view name) {
  const std::string plain = Unadorned(name);
  std::vector<std::string> words = WordsOfName(plain);
  words.push_back(Letters(plain));
  const bool is_recipient = std::ranges::any_of(words, IsNearRecipient);
  if (!is_recipient && std::ranges::none_of(words, IsNearParams)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("\"", Shown(name.substr(0, kLongestShownName)), "\" nearly names the column ",
                   is_recipient ? "recipient" : "params",
                   "; call it exactly that or, if it means something else, rename or remove it"));
}

bool IsNameForIds(std::string_view text) {
  if (HasDigit(text)) return false;
  const std::vector<std::string> words = WordsOfName(text);
  const std::string letters = Letters(text);
  return absl::StrContains(letters, "deviceid") ||
         IsOneOf(letters, {"device", "devices", "name", "sn", "serialnumber", "serialno", "mac",
                           "macaddress", "hostname", "assettag", "barcode", "deveui"}) ||
         (!words.empty() && IsOneOf(words.back(), {"id", "ids", "identifier", "serial", "serials",
                                                   "number", "uid", "uuid", "guid", "imei"}));
}

bool IsNameForOtherColumn(std::string_view text) {
  const std::vector<std::string> words = WordsOfName(text);
  if (HasDigit(text) || words.empty()) return false;
  return ColumnNames().Find(text) != nullptr ||
         IsOneOf(words.back(),
                 {"address", "batch",       "category", "code",     "comment",  "customer",
                  "date",    "description", "firmware", "location", "lot",      "manufacturer",
                  "model",   "name",        "no",       "note",     "notes",    "order",
                  "product", "quantity",    "region",   "rev",      "revision", "site",
                  "sku",     "status",      "type",     "variant",  "vendor",   "version"});
}

bool MayNameSecret(std::string_view name) {
  const std::string plain = Unadorned(name);
  const std::vector<std::string> words = WordsOfName(plain);
  std::string letters = Letters(plain);
  std::erase_if(letters, absl::ascii_isdigit);
  constexpr std::string_view kParts[] = {"passw",  "passphrase", "passcode",
                                         "secret", "credential", "privatekey"};
  const auto is_secret = [](const std::string& word) {
    return IsOneOf(word, {"pw", "pwd", "psk", "puk", "ki", "opc"});
  };
  return std::ranges::any_of(kParts, [&](auto part) { return absl::StrContains(letters, part); }) ||
         std::ranges::any_of(words, is_secret) || letters == "pincode" ||
         ((letters.ends_with("key") || letters.ends_with("keyhex")) &&
          !absl::StrContains(letters, "pub")) ||
         (!words.empty() && IsOneOf(words.back(), {"pass", "pin", "seed", "token"}));
}

bool IsSameColumn(std::string_view name, std::string_view other) {
  return EssenceOf(name) == EssenceOf(other);
}

}  // namespace keygrove
