// keygrove check
#pragma once

#include "base/program/flags.h"

namespace keygrove {

void AddCheckCommand(CommandLine& line);

}  // namespace keygrove
