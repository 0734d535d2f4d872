#include "tests/simulated_card/interpreter/decoder.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "tests/simulated_card/interpreter/forms.h"
#include "tests/simulated_card/interpreter/operands.h"

namespace keygrove::simulated {
namespace {

using FormsByMnemonic = std::multimap<std::string, Form, std::less<>>;

const FormsByMnemonic& KnownForms() {
  static const auto* const kForms = [] {
    auto* forms = new FormsByMnemonic;
    for (const auto& list : {ArithmeticForms(), LoadAndStoreForms(), ControlForms()}) {
      for (const Form& form : list) forms->emplace(form.mnemonic, form);
    }
    return forms;
  }();
  return *kForms;
}

// Fills one instruction's operands, each by its word of the form's pattern.
class OperandMatcher {
 public:
  OperandMatcher(SlotReader& slots, Instruction& instruction)
      : slots_(slots), instruction_(instruction) {}

  bool Matches(std::string_view pattern, std::string_view text) {
    absl::ConsumeSuffix(&text, ".reuse");  // A hint to the register cache.
    if (text == "UPT") text = "PT";
    if (text == "!UPT") text = "!PT";
    if (text == "URZ") text = "RZ";

    if (pattern == "q") return MatchOutput(text);
    if (pattern == "p") return Keep(ReadPredicate(text), instruction_.inputs.at(inputs_++));
    if (pattern == "n") return Keep(ReadNumber(text), NextNumber());
    if (pattern == "n<32") {
      return ReadNumber(text).value_or(32) < 32 && Keep(ReadNumber(text), NextNumber());
    }
    if (pattern == "half") return Keep(ReadHalf(text), NextNumber());
    if (pattern == "b") return Keep(ReadBarrier(text), NextNumber());
    if (pattern == "c[]") return Keep(slots_.ReadConstantAddress(text), instruction_.address);
    if (pattern == "[64]" || pattern == "[32]") {
      return Keep(slots_.ReadAddress(text, pattern == "[64]"), instruction_.address);
    }

    std::string_view kind = pattern;
    uint32_t words = 1;
    if (absl::ConsumeSuffix(&kind, "64")) words = 2;
    if (absl::ConsumeSuffix(&kind, "128")) words = 4;
    if (kind == "d") return MatchDestination(text, words);
    if (kind == "a" || kind == "-a" || kind == "~a") return MatchSource(kind.front(), text, words);
    return pattern == text;
  }

 private:
  template <class T, class Field>
  static bool Keep(const std::optional<T>& value, Field& field) {
    if (value.has_value()) field = static_cast<Field>(*value);
    return value.has_value();
  }

  uint32_t& NextNumber() { return instruction_.numbers.at(numbers_++); }

  bool MatchOutput(std::string_view text) {
    const std::optional<Predicate> predicate = ReadPredicate(text);
    if (!predicate.has_value() || predicate->flip != 0) return false;
    instruction_.is_uniform |= predicate->index >= kFirstUniformPredicate;
    instruction_.outputs.at(outputs_++) =
        predicate->index == kTruePredicate ? kDiscardPredicate : predicate->index;
    return true;
  }

  bool MatchDestination(std::string_view text, uint32_t words) {
    if (!Keep(slots_.ReadRegister(text, words), instruction_.destination)) return false;
    instruction_.is_uniform |= text.starts_with('U');
    if (instruction_.destination == kZeroSlot) instruction_.destination = kDiscardSlot;
    return true;
  }

  // `sign` is what the text may start with. A negative number's minus is part of the number.
  bool MatchSource(char sign, std::string_view text, uint32_t words) {
    Source& source = instruction_.sources.at(sources_++);
    if (text.starts_with(sign) && !ReadNumber(text).has_value()) {
      text.remove_prefix(1);
      source.flip = ~uint32_t{0};
      source.increment = sign == '-' ? 1 : 0;
    }
    return Keep(slots_.ReadValue(text, words), source.slot);
  }

  SlotReader& slots_;
  Instruction& instruction_;
  size_t outputs_ = 0;
  size_t sources_ = 0;
  size_t inputs_ = 0;
  size_t numbers_ = 0;
};

std::optional<Instruction> MatchForm(const Form& form, absl::Span<const std::string_view> operands,
                                     SlotReader& slots) {
  Instruction instruction;
  instruction.execute = form.execute;
  instruction.mode = form.mode;
  OperandMatcher matcher(slots, instruction);
  for (const std::string_view pattern : absl::StrSplit(form.operands, ' ', absl::SkipEmpty())) {
    if (operands.empty() || !matcher.Matches(pattern, operands.front())) return std::nullopt;
    operands.remove_prefix(1);
  }
  if (!operands.empty()) return std::nullopt;
  return instruction;
}

// `words` are a guard if there is one, the mnemonic, and the operands.
std::optional<Instruction> DecodeOne(absl::Span<const std::string_view> words, SlotReader& slots) {
  std::optional<Predicate> guard = Predicate();
  if (!words.empty() && words.front().starts_with('@')) {
    guard = ReadPredicate(words.front().substr(1));
    words.remove_prefix(1);
  }
  if (words.empty() || !guard.has_value()) return std::nullopt;
  const auto [first, last] = KnownForms().equal_range(absl::StripPrefix(words.front(), "U"));
  for (auto form = first; form != last; ++form) {
    if (std::optional<Instruction> instruction = MatchForm(form->second, words.subspan(1), slots)) {
      instruction->guard = *guard;
      return instruction;
    }
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<Program> Decode(std::string_view listing, uint32_t registers) {
  Program program;
  SlotReader slots(registers);
  for (const std::string_view line : absl::StrSplit(listing, '\n', absl::SkipWhitespace())) {
    const std::vector<std::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" ,"), absl::SkipEmpty());
    const size_t address = program.instructions.size() * kInstructionBytes;
    if (words.front() != absl::StrCat("/*", absl::Hex(address, absl::kZeroPad4), "*/")) {
      return absl::InvalidArgumentError(absl::StrCat("an instruction is missing before", line));
    }
    const std::optional<Instruction> instruction =
        DecodeOne(absl::MakeSpan(words).subspan(1), slots);
    if (!instruction.has_value()) {
      return absl::UnimplementedError(
          absl::StrCat("unknown instruction ", absl::StripAsciiWhitespace(line),
                       "; tests/simulated_card/interpreter/forms.h says how to add one"));
    }
    program.instructions.push_back(*instruction);
  }
  program.literals = slots.literals();
  return program;
}

}  // namespace keygrove::simulated
