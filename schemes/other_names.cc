#include "schemes/other_names.h"

#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "schemes/slhdsa/sets.h"

namespace keygrove {
namespace {

// More than any tool has, so that the catalogue can say what the limit is.
constexpr int kMostLevelsRead = 99;

struct LmsHash {
  std::string_view family = "SHA256";
  int n = 32;
};

std::string LevelName(LmsHash hash, int height, int w) {
  return absl::StrCat("LMS_", hash.family, "_M", hash.n, "_H", height, "/LMOTS_", hash.family, "_N",
                      hash.n, "_W", w);
}

std::optional<std::string> EqualLevels(LmsHash hash, int levels, int height, int w) {
  if (levels < 1 || levels > kMostLevelsRead) return std::nullopt;
  return absl::StrJoin(std::vector(levels, LevelName(hash, height, w)), ",");
}

// Takes `prefix` and the digits after it from the start of `text`.
bool ConsumeNumber(std::string_view& text, std::string_view prefix, int& number) {
  if (!absl::ConsumePrefix(&text, prefix)) return false;
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return absl::SimpleAtoi(digits, &number);
}

// All of `text` as levels, each of the form `before` HEIGHT `between` W `after`.
std::optional<std::string> ReadLevels(std::string_view text, LmsHash hash, std::string_view before,
                                      std::string_view between, std::string_view after) {
  std::vector<std::string> levels;
  do {
    int height = 0;
    int w = 0;
    if (!ConsumeNumber(text, before, height) || !ConsumeNumber(text, between, w) ||
        !absl::ConsumePrefix(&text, after)) {
      return std::nullopt;
    }
    levels.push_back(LevelName(hash, height, w));
  } while (!text.empty());
  return absl::StrJoin(levels, ",");
}

// LMS_SHA256_H10_W4_H5_W8
std::optional<std::string> FromLiboqs(std::string_view name) {
  if (!absl::ConsumePrefix(&name, "LMS_SHA256")) return std::nullopt;
  return ReadLevels(name, {}, "_H", "_W", "");
}

// 10/4,5/8
std::optional<std::string> FromHashSigs(std::string_view name) {
  return ReadLevels(absl::StrCat(",", name), {}, ",", "/", "");
}

// WC_LMS_PARM_L2_H5_W8, perhaps with _SHA256_192, _SHAKE or _SHAKE192 before the levels
std::optional<std::string> FromWolfSsl(std::string_view name) {
  LmsHash hash;
  if (!absl::ConsumePrefix(&name, "WC_LMS_PARM")) return std::nullopt;
  if (absl::ConsumePrefix(&name, "_SHAKE")) hash.family = "SHAKE";
  if (absl::ConsumePrefix(&name, hash.family == "SHAKE" ? "192" : "_SHA256_192")) hash.n = 24;
  int levels = 0;
  int height = 0;
  int w = 0;
  if (ConsumeNumber(name, "_L", levels) && ConsumeNumber(name, "_H", height) &&
      ConsumeNumber(name, "_W", w) && name.empty()) {
    return EqualLevels(hash, levels, height, w);
  }
  return std::nullopt;
}

// HSS-LMS(SHA-256,HW(10,4),HW(5,8)), or what is inside its brackets.
std::optional<std::string> FromBotan(std::string_view name) {
  constexpr std::pair<std::string_view, LmsHash> kHashes[] = {
      {"SHA-256", {"SHA256", 32}},
      {"TRUNCATED(SHA-256,192)", {"SHA256", 24}},
      {"SHAKE-256(256)", {"SHAKE", 32}},
      {"SHAKE-256(192)", {"SHAKE", 24}}};
  if (absl::ConsumePrefix(&name, "HSS-LMS(") && !absl::ConsumeSuffix(&name, ")")) {
    return std::nullopt;
  }
  for (const auto& [spelling, hash] : kHashes) {
    if (absl::ConsumePrefix(&name, spelling)) return ReadLevels(name, hash, ",HW(", ",", ")");
  }
  return std::nullopt;
}

// id-slh-dsa-sha2-128s, or that identifier's numbers. Programs' constants have underscores.
std::optional<std::string> FromRfc9909(std::string_view text) {
  const std::string name = absl::StrReplaceAll(text, {{"_", "-"}});
  for (const ParameterSet& set : SlhDsaSets()) {
    if (set.stateless->identifier.empty()) continue;
    if (name == set.stateless->identifier ||
        absl::EqualsIgnoreCase(absl::StripPrefix(name, "ID-"), set.name)) {
      return set.name;
    }
  }
  return std::nullopt;
}

using Settings = std::map<std::string, std::string, std::less<>>;

// Assignments as `make` takes them, on its command line or in a file. A name that is given two
// values gets none.
Settings ReadSettings(std::string_view text) {
  Settings settings;
  for (const std::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    std::string plain(line.substr(0, line.find('#')));
    std::erase_if(plain, [](char c) { return c == '?' || c == ':' || c == '\'' || c == '"'; });
    const std::vector<std::string_view> sides = absl::StrSplit(plain, '=');
    for (size_t i = 1; i < sides.size(); ++i) {
      const std::string_view left = absl::StripAsciiWhitespace(sides[i - 1]);
      const std::string_view right = absl::StripAsciiWhitespace(sides[i]);
      const std::string_view value = right.substr(0, right.find_first_of(" \t,"));
      const auto [setting, is_new] =
          settings.emplace(left.substr(left.find_last_of(" \t,") + 1), value);
      if (!is_new && setting->second != value) setting->second.clear();
    }
  }
  return settings;
}

// LMS_LEVELS=2 LMS_HEIGHT=5 LMS_WINTERNITZ=8, or XMSS_PARAMS='XMSS-SHA2_10_256'
std::optional<std::string> FromWolfBoot(std::string_view text) {
  Settings settings = ReadSettings(text);
  bool is_lms = settings.contains("LMS_LEVELS");
  bool is_xmss = settings.contains("XMSS_PARAMS");
  // A configuration may set both, and then choose.
  if (is_lms && is_xmss) {
    is_lms = settings["SIGN"] == "LMS";
    is_xmss = settings["SIGN"] == "XMSS";
  }
  if (is_xmss && settings["XMSS_PARAMS"].starts_with("XMSS")) return settings["XMSS_PARAMS"];
  int levels = 0;
  int height = 0;
  int w = 0;
  if (is_lms && absl::SimpleAtoi(settings["LMS_LEVELS"], &levels) &&
      absl::SimpleAtoi(settings["LMS_HEIGHT"], &height) &&
      absl::SimpleAtoi(settings["LMS_WINTERNITZ"], &w)) {
    return EqualLevels({}, levels, height, w);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> TranslateOtherName(std::string_view text) {
  std::string name = absl::AsciiStrToUpper(text);
  if (name.find('=') != std::string::npos) return FromWolfBoot(name);
  std::erase_if(name, absl::ascii_isspace);
  for (const auto translate : {FromLiboqs, FromHashSigs, FromWolfSsl, FromBotan, FromRfc9909}) {
    if (std::optional<std::string> ours = translate(name)) return ours;
  }
  return std::nullopt;
}

uint32_t WolfBootHeaderSizeIn(std::string_view text) {
  const std::string value = ReadSettings(absl::AsciiStrToUpper(text))["IMAGE_HEADER_SIZE"];
  uint32_t size = 0;
  const bool is_number =
      value.starts_with("0X") ? absl::SimpleHexAtoi(value, &size) : absl::SimpleAtoi(value, &size);
  return is_number ? size : 0;
}

}  // namespace keygrove
