#include "client/provider/key_uri.h"

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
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
  if (question_mark == std::string_view::npos) return KeyUri{*path, std::nullopt};
  std::string_view query = uri.substr(question_mark + 1);
  if (!absl::ConsumePrefix(&query, "state-dir=") ||
      query.find_first_of("&?") != std::string_view::npos) {
    return std::nullopt;
  }
  const std::optional<std::string> folder = DecodePath(query);
  if (!folder.has_value()) return std::nullopt;
  return KeyUri{*path, folder};
}

}  // namespace keygrove::provider
