// The commands of `keygroved`. docs/reference/commands.md is their manual.
#pragma once

#include "absl/status/statusor.h"
#include "base/files/passphrase_file.h"
#include "base/program/flags.h"
#include "service/layout.h"

namespace keygrove {

void AddSetupCommands(CommandLine& line);
void AddRotateCommands(CommandLine& line);
void AddServeCommand(CommandLine& line);
void AddCheckCommands(CommandLine& line);
void AddBackupCommands(CommandLine& line);
void AddFindCommand(Command& audit);

// For a command that needs the authority's key.
struct AuthorityFlags {
  // Without --config, which the command adds itself.
  void Add(Command& command);
  absl::StatusOr<ConfigFolder> In(const std::string& config) const;
  absl::StatusOr<SecretBytes> Passphrase() const { return ReadPassphraseIfGiven(passphrase_file); }

  std::optional<std::string> key;
  std::optional<std::string> passphrase_file;
};

// Leaves `days` as it is unless the flag is given.
void AddDaysFlag(Command& command, uint64_t& days);

// For a command that needs only the state's folder.
struct StateFlags {
  void Add(Command& command);
  absl::StatusOr<StateFolder> Find() const;

  std::optional<std::string> config;
  std::optional<std::string> state;
};

}  // namespace keygrove
