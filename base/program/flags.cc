#include "base/program/flags.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/program/commit.h"
#include "base/program/completions.h"

namespace keygrove {
namespace {

constexpr int kUsageExitCode = 2;

using Suggestions = std::map<std::string, std::function<std::vector<std::string>()>>;

CommandOutline Outline(const CLI::App& app, const FlagValues& values,
                       const Suggestions& suggestions) {
  CommandOutline outline = {app.get_name(), {}, {}};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_lnames().empty()) continue;
    FlagOutline& flag = outline.flags.emplace_back();
    flag.long_name = option->get_lnames().front();
    if (!option->get_snames().empty()) flag.short_name = option->get_snames().front();
    if (const auto known = values.find(option); known != values.end()) {
      flag.values = known->second;
    } else if (const auto more = suggestions.find("--" + flag.long_name);
               more != suggestions.end()) {
      flag.values = more->second();
    }
  }
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    outline.commands.push_back(Outline(*command, values, suggestions));
  }
  return outline;
}

}  // namespace

Flag Flag::OneValueEach() {
  option_->allow_extra_args(false);
  return *this;
}

Flag Flag::Required() {
  option_->required();
  return *this;
}

Flag Flag::OneOf(const std::vector<std::string>& choices) {
  option_->transform(CLI::IsMember(choices, CLI::ignore_case));
  (*values_)[option_] = choices;
  return *this;
}

// CLI11 by itself reads 010 as octal and wraps negative numbers.
Flag Flag::Between(uint64_t low, uint64_t high) {
  const auto check = [=](std::string& text) {
    uint64_t value = 0;
    if (!absl::SimpleAtoi(text, &value) || value < low || value > high) {
      return absl::StrCat("takes a whole number from ", low, " to ", high);
    }
    text = absl::StrCat(value);
    return std::string();
  };
  option_->transform(CLI::Validator(check, ""));
  return *this;
}

Command Command::AddCommand(const std::string& name, const std::string& help,
                            const std::string& example) {
  app_->require_subcommand(0, 1);  // With a minimum, CLI11 would not name a mistyped command.
  CLI::App* command = app_->add_subcommand(name, help);
  command->footer(absl::StrCat("Example:\n  ", line_.app_->get_name(), " ", example));
  return {line_, command};
}

void Command::Switch(const std::string& names, bool& value, const std::string& help) {
  app_->add_flag(names, value, help);
}

Flag Command::Add(const std::string& names, std::string& value, const std::string& help) {
  return {app_->add_option(names, value, help), line_.values_};
}

// CLI11 would take an empty value, as from an unset shell variable, for no value.
Flag Command::Add(const std::string& names, std::optional<std::string>& value,
                  const std::string& help) {
  const auto refuse_empty = [](const std::string& text) {
    return std::string(text.empty() ? "its value is empty" : "");
  };
  return {app_->add_option(names, value, help)->check(CLI::Validator(refuse_empty, "")),
          line_.values_};
}

Flag Command::Add(const std::string& names, uint64_t& value, const std::string& help) {
  return {app_->add_option(names, value, help), line_.values_};
}

// As one string at a time, since CLI11 would split a value such as "[a,b]" into a list.
Flag Command::Add(const std::string& names, std::vector<std::string>& values,
                  const std::string& help) {
  const auto take = [&values](const CLI::results_t& given) {
    values = given;
    return true;
  };
  return {app_->add_option(names, take, help)
              ->type_name("TEXT")
              ->expected(1, -1)
              ->allow_extra_args(true)
              ->take_all(),
          line_.values_};
}

void Command::Runs(std::function<absl::Status()> action) {
  line_.actions_.emplace_back(app_, std::move(action));
}

CommandLine::CommandLine(const std::string& program, const std::string& help,
                         const std::string& version)
    : app_(std::make_unique<CLI::App>(help, program)) {
  app_->set_version_flag("--version", version + " (commit " + BuiltCommit() + ")");
  app_->get_formatter()->enable_footer_formatting(false);  // It would break the examples' lines.
}

CommandLine::~CommandLine() = default;

Command CommandLine::AddCommand(const std::string& name, const std::string& help,
                                const std::string& example) {
  return Command(*this, app_.get()).AddCommand(name, help, example);
}

void CommandLine::Suggest(const std::string& flag,
                          std::function<std::vector<std::string>()> values) {
  suggestions_[flag] = std::move(values);
}

std::optional<absl::Status> CommandLine::Run(int argc, char** argv, int& exit_code) {
  Command completions =
      AddCommand("completions", "Print a shell's completion script", "completions bash");
  auto& shell = completions.Keep<std::string>();
  completions.Add("shell", shell, "").Required().OneOf({"bash", "zsh", "fish"});
  completions.Runs([&] {
    const CommandOutline program = Outline(*app_, values_, suggestions_);
    if (shell == "bash") std::cout << BashCompletions(program);
    if (shell == "zsh") std::cout << ZshCompletions(program);
    if (shell == "fish") std::cout << FishCompletions(program);
    return absl::OkStatus();
  });
  try {
    app_->parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    exit_code = app_->exit(error) == 0 ? 0 : kUsageExitCode;
    return std::nullopt;
  }
  for (const auto& [command, action] : actions_) {
    if (command->parsed()) return action();
  }
  std::cerr << app_->help();
  exit_code = kUsageExitCode;
  return std::nullopt;
}

}  // namespace keygrove
