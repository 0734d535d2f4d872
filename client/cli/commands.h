// The commands of `keygrove`, in groups. docs/reference/commands.md is their manual.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/program/flags.h"
#include "schemes/table.h"

namespace keygrove {

struct EngineOptions;

void AddGenCommand(CommandLine& line);
// `own_engine` serves a --backend other than the default.
void AddSignCommand(CommandLine& line, EngineOptions (*own_engine)(uint64_t threads));
void AddAdvanceCommand(CommandLine& line);
void AddOwnershipCommands(CommandLine& line);
void AddImportCommand(CommandLine& line);
void AddCertCommand(CommandLine& line);
void AddKeepCommand(CommandLine& line);
void AddKeysCommand(CommandLine& line);
void AddLinkCommand(CommandLine& line);
void AddRelayCommand(CommandLine& line);
void AddVerifyCommand(CommandLine& line);
void AddPublicKeyCommands(CommandLine& line);
void AddKeyPairCommands(CommandLine& line);
void AddIdentityCommands(CommandLine& line);
void AddUnsealCommand(CommandLine& line);
void AddPassphraseCommand(CommandLine& line);
void AddFleetCommands(CommandLine& line);
void AddFactoryCommands(CommandLine& line);
void AddTakeCommand(CommandLine& line);
void AddParamsCommand(CommandLine& line);
void AddListCommands(CommandLine& line);
void AddBenchCommand(CommandLine& line);

// What Key::Read makes of the path and the other arguments. Nothing if there is no path.
template <class Key, class... Rest>
absl::StatusOr<std::optional<Key>> ReadIfGiven(const std::optional<std::string>& path,
                                               Rest... rest) {
  if (!path.has_value()) return std::nullopt;
  return Key::Read(*path, rest...);
}

inline void AddJsonFlag(Command& command, bool& json) {
  command.Switch("--json", json, "Print one JSON object a line");
}

inline void AddKeyHintFlags(Command& command, std::string& scheme, std::string& params) {
  command.Add("--scheme", scheme, "Settles what a raw public key is").OneOf(SchemeNames());
  command.Add("-p,--params", params, "The key's set, which a raw SLH-DSA key does not tell");
}

inline void AddOlderIdentifierFlag(Command& command, bool& older) {
  command.Switch("--older-identifier", older,
                 "XMSS: use the identifier from before RFC 9802, as Botan needs");
}

inline void AddPrehashIdentifierFlag(Command& command, std::string& prehash) {
  command.Add("--prehash", prehash, "SLH-DSA: use the identifier of HashSLH-DSA with this hash")
      .OneOf({"SHA2-256", "SHA2-512", "SHAKE-128", "SHAKE-256", "SHA-256", "SHA-512", "SHAKE128",
              "SHAKE256", "SHA256", "SHA512"});
}

}  // namespace keygrove
