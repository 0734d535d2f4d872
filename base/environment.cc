#include "base/environment.h"

#include <cstdlib>

namespace keygrove {

std::optional<std::string> FromEnvironment(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

std::optional<std::filesystem::path> AccountFolder() {
  if (auto named = FromEnvironment(kAccountVariable)) return *named;
  // The XDG Base Directory Specification has a relative path ignored.
  const std::filesystem::path state = FromEnvironment("XDG_STATE_HOME").value_or("");
  if (state.is_absolute()) return state / "keygrove";
  const std::filesystem::path home = FromEnvironment("HOME").value_or("");
  if (home.is_absolute()) return home / ".local/state/keygrove";
  return std::nullopt;
}

}  // namespace keygrove
