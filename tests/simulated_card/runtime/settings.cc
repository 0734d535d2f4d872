#include "tests/simulated_card/runtime/settings.h"

#include <cstdlib>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tests/simulated_card/interpreter/stop.h"

namespace keygrove::simulated {
namespace {

constexpr std::pair<Fault, std::string_view> kFaultNames[] = {
    {Fault::kNone, "none"},
    {Fault::kInitError, "init-error"},
    {Fault::kInitBlocks, "init-blocks"},
    {Fault::kSlowInit, "slow-init"},
    {Fault::kContextBlocks, "context-blocks"},
    {Fault::kSlowContext, "slow-context"},
    {Fault::kBusyOnce, "busy-once"},
    {Fault::kOomOnce, "oom-once"},
    {Fault::kOom, "oom"},
    {Fault::kWrong, "wrong"},
    {Fault::kLaunchBlocks, "launch-blocks"},
    {Fault::kHang, "hang"},
    {Fault::kSticky, "sticky"},
    {Fault::kWrongLater, "wrong-later"},
    {Fault::kCeilingHangs, "ceiling-hangs"},
};

Fault FaultNamed(std::string_view wanted) {
  std::string names;
  for (const auto& [fault, name] : kFaultNames) {
    if (name == wanted) return fault;
    absl::StrAppend(&names, " ", name);
  }
  Stop(absl::StrCat("there is no fault \"", wanted, "\"; use one of", names));
}

std::string VariableName(std::string_view name) {
  return absl::StrCat("KEYGROVE_SIMULATED_", name);
}

std::optional<std::string> Variable(std::string_view name) {
  const char* value = std::getenv(VariableName(name).c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<int> NumberVariable(std::string_view name, int least, int most) {
  const std::optional<std::string> text = Variable(name);
  if (!text.has_value()) return std::nullopt;
  int number = 0;
  if (!absl::SimpleAtoi(*text, &number) || number < least || number > most) {
    Stop(absl::StrCat(VariableName(name), " is \"", *text, "\"; use a number from ", least, " to ",
                      most));
  }
  return number;
}

}  // namespace

std::string_view NameOf(Fault fault) {
  for (const auto& [known, name] : kFaultNames) {
    if (known == fault) return name;
  }
  Stop("a fault has no name");
}

Settings Settings::FromEnvironment() {
  Settings settings;
  settings.code = Variable("CODE").value_or(settings.code);
  settings.architecture = NumberVariable("ARCH", 0, 999).value_or(settings.architecture);
  settings.cards = NumberVariable("CARDS", 0, 64).value_or(settings.cards);
  settings.multiprocessors =
      NumberVariable("MULTIPROCESSORS", 1, 256).value_or(settings.multiprocessors);
  settings.most_resident_blocks =
      NumberVariable("BLOCKS", 1, 32).value_or(settings.most_resident_blocks);
  settings.fault = FaultNamed(Variable("FAULT").value_or("none"));
  settings.faulty_card = NumberVariable("FAULTY_CARD", 0, settings.cards - 1);
  settings.slow_until = Variable("SLOW_UNTIL");
  settings.reports = NumberVariable("REPORTS", 0, 1) == 1;
  return settings;
}

const Architecture& ArchitectureNumbered(int number) {
  std::string numbers;
  for (const Architecture& architecture : kArchitectures) {
    if (architecture.number == number) return architecture;
    absl::StrAppend(&numbers, " ", architecture.number);
  }
  Stop(absl::StrCat("there is no architecture ", number, "; use one of", numbers));
}

}  // namespace keygrove::simulated
