#include "base/program/completions.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"

namespace keygrove {
namespace {

// The commands and long flags that can follow `command`, and those of its own commands.
std::vector<std::string> WordsOf(const CommandOutline& command, bool with_inner) {
  std::vector<std::string> words(command.flags.size());
  std::ranges::transform(command.flags, words.begin(),
                         [](const FlagOutline& flag) { return "--" + flag.long_name; });
  for (const CommandOutline& inner : command.commands) {
    words.push_back(inner.name);
    if (with_inner) std::ranges::move(WordsOf(inner, true), std::back_inserter(words));
  }
  return words;
}

// The branches of a `case` on the command's name, each of which sets `offered`.
std::string CommandCases(const CommandOutline& program) {
  std::string cases;
  for (const CommandOutline& command : program.commands) {
    absl::StrAppend(&cases, "    ", command.name, ") offered='",
                    absl::StrJoin(WordsOf(command, true), " "), "' ;;\n");
  }
  return cases;
}

// The branches of a `case` on "COMMAND/FLAG", each of which sets `choices`. Flags with the same
// values share a branch, since the list of parameter sets is long.
std::string ValueCases(const CommandOutline& program) {
  std::map<std::string, std::vector<std::string>> patterns;
  for (const CommandOutline& command : program.commands) {
    for (const FlagOutline& flag : command.flags) {
      if (flag.values.empty()) continue;
      std::vector<std::string>& same = patterns[absl::StrJoin(flag.values, " ")];
      same.push_back(absl::StrCat(command.name, "/--", flag.long_name));
      if (!flag.short_name.empty())
        same.push_back(absl::StrCat(command.name, "/-", flag.short_name));
    }
  }
  std::string cases;
  for (const auto& [values, flags] : patterns) {
    absl::StrAppend(&cases, "    ", absl::StrJoin(flags, "|"), ") choices='", values, "' ;;\n");
  }
  return cases;
}

}  // namespace

// Bash splits "--flag=value" into three words.
std::string BashCompletions(const CommandOutline& program) {
  return absl::Substitute(R"script(_$0() {
  local offered='$1' choices='' current=$${COMP_WORDS[COMP_CWORD]} flag=$${COMP_WORDS[COMP_CWORD - 1]}
  [[ $$current == = ]] && current=
  [[ $$flag == = ]] && flag=$${COMP_WORDS[COMP_CWORD - 2]}
  ((COMP_CWORD > 1)) && case $${COMP_WORDS[1]} in
$2  esac
  case $${COMP_WORDS[1]}/$$flag in
$3  esac
  COMPREPLY=()
  if [[ -n $$choices ]]; then
    local last=$${current##*,} choice
    for choice in $$choices; do
      [[ $${choice^^} == "$${last^^}"* ]] && COMPREPLY+=("$${current%"$$last"}$$choice")
    done
  elif ((COMP_CWORD == 1)) || [[ $$current == -* ]]; then
    COMPREPLY=($$(compgen -W "$$offered" -- "$$current"))
  fi
  return 0
}
complete -o default -F _$0 $0
)script",
                          program.name, absl::StrJoin(WordsOf(program, false), " "),
                          CommandCases(program), ValueCases(program));
}

std::string ZshCompletions(const CommandOutline& program) {
  return absl::Substitute(R"script(#compdef $0
local offered='$1' choices='' flag=$${words[CURRENT - 1]}
if [[ $$PREFIX == --*=* ]]; then
  flag=$${PREFIX%%=*}
  compset -P 1 '*='
fi
((CURRENT > 2)) && case $$words[2] in
$2esac
case $$words[2]/$$flag in
$3esac
if [[ -n $$choices ]]; then
  compset -P '*,'
  compadd -M 'm:{a-zA-Z}={A-Za-z}' -- $${=choices}
elif ((CURRENT == 2)) || [[ $$PREFIX == -* ]]; then
  compadd -- $${=offered}
else
  _files
fi
)script",
                          program.name, absl::StrJoin(WordsOf(program, false), " "),
                          CommandCases(program), ValueCases(program));
}

std::string FishCompletions(const CommandOutline& program) {
  const std::string start = "complete -c " + program.name;
  std::string script;
  for (const CommandOutline& command : program.commands) {
    absl::StrAppend(&script, start, " -f -n __fish_use_subcommand -a ", command.name, "\n");
    const std::string within =
        absl::StrCat(start, " -n '__fish_seen_subcommand_from ", command.name, "'");
    for (const std::string& word : WordsOf(command, true)) {
      absl::StrAppend(&script, within,
                      word.starts_with("--") ? " -l " + word.substr(2) : " -a " + word, "\n");
    }
    for (const FlagOutline& flag : command.flags) {
      if (flag.values.empty()) continue;
      absl::StrAppend(&script, within, " -l ", flag.long_name,
                      flag.short_name.empty() ? "" : " -s ", flag.short_name, " -x -a '",
                      absl::StrJoin(flag.values, " "), "'\n");
    }
  }
  return script;
}

}  // namespace keygrove
