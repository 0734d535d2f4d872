// Scripts that complete a program's commands, its flags and their values in a shell.
#pragma once

#include <string>
#include <vector>

namespace keygrove {

// The names are without their dashes. No name or value needs quoting.
struct FlagOutline {
  std::string long_name;
  std::string short_name;
  std::vector<std::string> values;  // With none, the shell offers files.
};

struct CommandOutline {
  std::string name;
  std::vector<FlagOutline> flags;
  std::vector<CommandOutline> commands;
};

std::string BashCompletions(const CommandOutline& program);
std::string ZshCompletions(const CommandOutline& program);
std::string FishCompletions(const CommandOutline& program);

}  // namespace keygrove
