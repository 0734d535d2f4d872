// The URI of a private key: keygrove:PATH, or keygrove:PATH?state-dir=FOLDER.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace keygrove::provider {

struct KeyUri {
  // Undoes RFC 3986's percent-encoding. Empty for anything malformed, since a mistyped state-dir
  // must not pass for none.
  static std::optional<KeyUri> Parse(std::string_view uri);

  std::string path;
  std::optional<std::string> state_dir;
};

}  // namespace keygrove::provider
