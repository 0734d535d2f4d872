// From a program's start to its exit code, for any choice of the commands.
#pragma once

#include "absl/functional/function_ref.h"
#include "base/program/flags.h"

namespace keygrove {

int RunCommandLine(int argc, char** argv, absl::FunctionRef<void(CommandLine&)> add_commands);

}  // namespace keygrove
