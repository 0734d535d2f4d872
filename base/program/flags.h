// Both programs' command lines. CLI11 does the parsing, in one file, since it is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace keygrove {

// What shell completion offers as each flag's value.
using FlagValues = std::map<const CLI::Option*, std::vector<std::string>>;

class Flag {
 public:
  Flag(CLI::Option* option, FlagValues& values) : option_(option), values_(&values) {}

  Flag Required();
  // In any letter case.
  Flag OneOf(const std::vector<std::string>& choices);
  Flag Between(uint64_t low, uint64_t high);
  // For a flag that may be repeated, so that it does not take the argument after its value.
  Flag OneValueEach();

 private:
  CLI::Option* option_;
  FlagValues* values_;
};

class CommandLine;

// `names` is "-o,--out" for a flag, or a bare word for an argument. The variables must outlive the
// parsing: Keep makes such ones.
class Command {
 public:
  Command(CommandLine& line, CLI::App* app) : line_(line), app_(app) {}

  // `example` is what follows the program's name in one call of it.
  Command AddCommand(const std::string& name, const std::string& help, const std::string& example);

  template <class Options>
  Options& Keep();

  void Switch(const std::string& names, bool& value, const std::string& help);
  Flag Add(const std::string& names, std::string& value, const std::string& help);
  Flag Add(const std::string& names, std::optional<std::string>& value, const std::string& help);
  Flag Add(const std::string& names, uint64_t& value, const std::string& help);
  // A flag may be repeated, or take several values.
  Flag Add(const std::string& names, std::vector<std::string>& values, const std::string& help);

  void Runs(std::function<absl::Status()> action);

 private:
  CommandLine& line_;
  CLI::App* app_;
};

// It has --help, --version and a command that prints shell completions.
class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& help, const std::string& version);
  ~CommandLine();

  Command AddCommand(const std::string& name, const std::string& help, const std::string& example);

  // Has shell completion offer these for the flag of this long name, in every command. They may be
  // joined by commas.
  void Suggest(const std::string& flag, std::function<std::vector<std::string>()> values);

  // Empty if the outcome has been printed already, with `exit_code` set: help, or bad usage.
  std::optional<absl::Status> Run(int argc, char** argv, int& exit_code);

 private:
  friend class Command;

  std::unique_ptr<CLI::App> app_;
  std::vector<std::pair<const CLI::App*, std::function<absl::Status()>>> actions_;
  std::vector<std::shared_ptr<void>> kept_;
  FlagValues values_;
  std::map<std::string, std::function<std::vector<std::string>()>> suggestions_;
};

template <class Options>
Options& Command::Keep() {
  const auto options = std::make_shared<Options>();
  line_.kept_.push_back(options);
  return *options;
}

}  // namespace keygrove
