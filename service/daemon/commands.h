// The commands of `keygroved`. docs/reference/commands.md is their manual.
#pragma once

#include "absl/status/statusor.h"
#include "base/program/flags.h"
#include "service/layout.h"

namespace keygrove {

void AddSetupCommands(CommandLine& line);
void AddServeCommand(CommandLine& line);
void AddCheckCommands(CommandLine& line);
void AddBackupCommands(CommandLine& line);
void AddFindCommand(Command& audit);

// For a command that needs only the state's folder.
struct StateFlags {
  void Add(Command& command);
  absl::StatusOr<StateFolder> Find() const;

  std::optional<std::string> config;
  std::optional<std::string> state;
};

}  // namespace keygrove
