#include "base/flags/flags.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"

namespace keygrove {
namespace {

constexpr int kUsageExitCode = 2;

std::vector<const CLI::App*> CommandsOf(const CLI::App& app) {
  return app.get_subcommands(nullptr);
}

// The commands and long flags that can follow `app`, and those of its own commands.
std::vector<std::string> WordsOf(const CLI::App& app, bool with_inner) {
  std::vector<std::string> words;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
  }
  for (const CLI::App* command : CommandsOf(app)) {
    words.push_back(command->get_name());
    if (with_inner) std::ranges::move(WordsOf(*command, true), std::back_inserter(words));
  }
  return words;
}

std::string BashCompletions(const CLI::App& app) {
  std::string cases;
  for (const CLI::App* command : CommandsOf(app)) {
    absl::StrAppend(&cases, "    ", command->get_name(), ") words='",
                    absl::StrJoin(WordsOf(*command, true), " "), "' ;;\n");
  }
  return absl::Substitute(R"(_$0() {
  local words='$1' current=$${COMP_WORDS[COMP_CWORD]}
  ((COMP_CWORD > 1)) && case $${COMP_WORDS[1]} in
$2  esac
  COMPREPLY=()
  if ((COMP_CWORD == 1)) || [[ $$current == -* ]]; then
    COMPREPLY=($$(compgen -W "$$words" -- "$$current"))
  fi
}
complete -o default -F _$0 $0
)",
                          app.get_name(), absl::StrJoin(WordsOf(app, false), " "), cases);
}

std::string ZshCompletions(const CLI::App& app) {
  std::string cases;
  for (const CLI::App* command : CommandsOf(app)) {
    absl::StrAppend(&cases, "  ", command->get_name(), ") compadd -- ",
                    absl::StrJoin(WordsOf(*command, true), " "), " ;;\n");
  }
  return absl::Substitute(R"(#compdef $0
if ((CURRENT == 2)); then
  compadd -- $1
elif [[ $$PREFIX != -* ]]; then
  _files
else case $$words[2] in
$2esac fi
)",
                          app.get_name(), absl::StrJoin(WordsOf(app, false), " "), cases);
}

std::string FishCompletions(const CLI::App& app) {
  std::string script;
  for (const CLI::App* command : CommandsOf(app)) {
    const std::string start = "complete -c " + app.get_name();
    absl::StrAppend(&script, start, " -f -n __fish_use_subcommand -a ", command->get_name(), "\n");
    for (const std::string& word : WordsOf(*command, true)) {
      absl::StrAppend(&script, start, " -n '__fish_seen_subcommand_from ", command->get_name(),
                      word.starts_with("--") ? "' -l " + word.substr(2) : "' -a " + word, "\n");
    }
  }
  return script;
}

}  // namespace

Flag Flag::Required() { return Flag(option_->required()); }

Flag Flag::OneOf(const std::vector<std::string>& choices) {
  return Flag(option_->transform(CLI::IsMember(choices, CLI::ignore_case)));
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
  return Flag(option_->transform(CLI::Validator(check, "")));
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
  return Flag(app_->add_option(names, value, help));
}

// CLI11 would take an empty value, as from an unset shell variable, for no value.
Flag Command::Add(const std::string& names, std::optional<std::string>& value,
                  const std::string& help) {
  const auto refuse_empty = [](const std::string& text) {
    return std::string(text.empty() ? "its value is empty" : "");
  };
  return Flag(app_->add_option(names, value, help)->check(CLI::Validator(refuse_empty, "")));
}

Flag Command::Add(const std::string& names, uint64_t& value, const std::string& help) {
  return Flag(app_->add_option(names, value, help));
}

// As one string at a time, since CLI11 would split a value such as "[a,b]" into a list.
Flag Command::Add(const std::string& names, std::vector<std::string>& values,
                  const std::string& help) {
  const auto take = [&values](const CLI::results_t& given) {
    values = given;
    return true;
  };
  return Flag(app_->add_option(names, take, help)
                  ->type_name("TEXT")
                  ->expected(1, -1)
                  ->allow_extra_args(true)
                  ->take_all());
}

void Command::Runs(std::function<absl::Status()> action) {
  line_.actions_.emplace_back(app_, std::move(action));
}

CommandLine::CommandLine(const std::string& program, const std::string& help,
                         const std::string& version)
    : app_(std::make_unique<CLI::App>(help, program)) {
  app_->set_version_flag("--version", version);
  app_->get_formatter()->enable_footer_formatting(false);  // It would break the examples' lines.
}

CommandLine::~CommandLine() = default;

Command CommandLine::AddCommand(const std::string& name, const std::string& help,
                                const std::string& example) {
  return Command(*this, app_.get()).AddCommand(name, help, example);
}

std::optional<absl::Status> CommandLine::Run(int argc, char** argv, int& exit_code) {
  Command completions =
      AddCommand("completions", "Print a shell's completion script", "completions bash");
  auto& shell = completions.Keep<std::string>();
  completions.Add("shell", shell, "").Required().OneOf({"bash", "zsh", "fish"});
  completions.Runs([&] {
    if (shell == "bash") std::cout << BashCompletions(*app_);
    if (shell == "zsh") std::cout << ZshCompletions(*app_);
    if (shell == "fish") std::cout << FishCompletions(*app_);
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
