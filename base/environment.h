// What the user's environment says.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace keygrove {

// An empty variable counts as none, so that one command can set it aside. So does every variable in
// a set-user-id program.
std::optional<std::string> FromEnvironment(const char* name);

inline constexpr char kAccountVariable[] = "KEYGROVE_STATE_DIR";

// Where this account keeps its marks and the public keys of its issuers: KEYGROVE_STATE_DIR, or
// else `keygrove` in XDG_STATE_HOME or ~/.local/state. It may not exist yet.
std::optional<std::filesystem::path> AccountFolder();

}  // namespace keygrove
