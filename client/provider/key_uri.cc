#include "client/provider/key_uri.h"

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace keygrove::provider {
namespace {

std::optional<std::string> DecodePath(std::string_view text) {
  std::string path;
  while (!text.empty()) {
    std::string next(text.substr(0, 1));
    text.remove_prefix(1);
    if (next == "%") {
      if (text.size() < 2 || !absl::HexStringToBytes(text.substr(0, 2), &next)) return std::nullopt;
      text.remove_prefix(2);
    }
    path += next;
  }
  if (path.empty() || absl::StrContains(path, '\0')) return std::nullopt;
  return path;
}

}  // namespace

std::optional<KeyUri> KeyUri::Parse(std::string_view uri) {
  constexpr std::string_view kScheme = "keygrove:";
  if (!absl::StartsWithIgnoreCase(uri, kScheme)) return std::nullopt;
  uri.remove_prefix(kScheme.size());
  // Two slashes start a host's name, which must be empty.
  if (absl::ConsumePrefix(&uri, "//") && !uri.starts_with('/')) return std::nullopt;
  const size_t question_mark = uri.find('?');
  const std::optional<std::string> path = DecodePath(uri.substr(0, question_mark));
  if (!path.has_value()) return std::nullopt;
  KeyUri parsed;
  parsed.path = *path;
  if (question_mark == std::string_view::npos) return parsed;
  for (std::string_view option : absl::StrSplit(uri.substr(question_mark + 1), '&')) {
    std::optional<std::string>* value = nullptr;
    for (const auto& [name, field] : {std::pair("state-dir=", &parsed.state_dir),
                                      {"form=", &parsed.form},
                                      {"verify=", &parsed.verify},
                                      {"message=", &parsed.message},
                                      {"prehash=", &parsed.prehash}}) {
      if (value == nullptr && absl::ConsumePrefix(&option, name)) value = field;
    }
    if (value == nullptr || value->has_value() || absl::StrContains(option, '?'))
      return std::nullopt;
    *value = DecodePath(option);
    if (!value->has_value()) return std::nullopt;
  }
  const std::string verify = parsed.verify.value_or("full");
  if ((verify != "full" && verify != "sample") || parsed.message.value_or("any") != "any") {
    return std::nullopt;
  }
  return parsed;
}

}  // namespace keygrove::provider
