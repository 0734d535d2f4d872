// The URI of a private key: keygrove:PATH, then perhaps options such as ?state-dir=FOLDER&form=hss.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace keygrove::provider {

struct KeyUri {
  // Undoes RFC 3986's percent-encoding. Empty for anything malformed, since a mistyped option must
  // not pass for none.
  static std::optional<KeyUri> Parse(std::string_view uri);

  std::string path;
  std::optional<std::string> state_dir;
  std::optional<std::string> form;     // "hss" or "bare".
  std::optional<std::string> verify;   // "sample" or "full".
  std::optional<std::string> message;  // "any".
  std::optional<std::string> prehash;
};

}  // namespace keygrove::provider
