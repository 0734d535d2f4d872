// The commands of `keygroved`. docs/reference/commands.md is their manual.
#pragma once

#include "base/program/flags.h"

namespace keygrove {

void AddSetupCommands(CommandLine& line);
void AddServeCommand(CommandLine& line);
void AddCheckCommands(CommandLine& line);

}  // namespace keygrove
