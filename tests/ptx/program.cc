#include "tests/ptx/program.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/log/check.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/types/span.h"

namespace keygrove::ptx {
namespace {

using Words = std::vector<std::string_view>;

// The kernels' brackets and commas say nothing that the order of the words does not.
Words WordsOf(std::string_view line) {
  return absl::StrSplit(line.substr(0, line.find("//")), absl::ByAnyChar(" \t,;(){}[]="),
                        absl::SkipEmpty());
}

uint64_t NumberIn(std::string_view word) {
  const bool negative = word.starts_with('-');
  word.remove_prefix(negative ? 1 : 0);
  uint64_t number = 0;
  CHECK(word.starts_with("0x") ? absl::SimpleHexAtoi(word, &number)
                               : absl::SimpleAtoi(word, &number))
      << "unknown operand " << word;
  return negative ? -number : number;
}

// Such as "u32". A predicate has one bit.
uint8_t BitsOf(std::string_view type) {
  if (type == "pred") return 1;
  CHECK(type.find_first_of("bsu") == 0) << "unknown type " << type;
  return NumberIn(type.substr(1));
}

// Takes an instruction's name, such as "mul.wide.u32".
Instruction Decode(std::string_view name) {
  using enum Op;
  // clang-format off
  static const auto* const kOps = new absl::flat_hash_map<std::string_view, Op>{
      {"mov", kMov}, {"cvta.to.global", kMov}, {"cvt.u32", kMov}, {"cvt.u64", kMov},
      {"cvt.s64", kMov}, {"add", kAdd}, {"sub", kSub}, {"mul.lo", kMul}, {"mul.wide", kMul},
      {"mad.lo", kMad}, {"div", kDiv}, {"rem", kRem}, {"and", kAnd}, {"or", kOr}, {"xor", kXor},
      {"not", kNot}, {"lop3", kLop3}, {"shl", kShl}, {"shr", kShr}, {"shf.l.wrap", kFunnelLeft},
      {"shf.r.wrap", kFunnelRight}, {"bfi", kBfi}, {"selp", kSelp}, {"setp.eq", kEq},
      {"setp.ne", kNe}, {"setp.lt", kLt}, {"setp.le", kLe}, {"setp.gt", kGt}, {"setp.ge", kGe},
      {"bra", kBranch}, {"bra.uni", kBranch}, {"call.uni", kCall}, {"bar.warp.sync", kBarrier},
      {"ret", kReturn}};
  // clang-format on
  if (const auto untyped = kOps->find(name); untyped != kOps->end()) return {.op = untyped->second};

  const std::string_view stem = name.substr(0, name.rfind('.'));
  const std::string_view type = name.substr(name.rfind('.') + 1);
  Instruction instruction = {.bits = BitsOf(type), .is_signed = type.starts_with('s')};
  instruction.result_bits = instruction.bits;
  if (name.starts_with("ld.") || name.starts_with("st.")) {
    CHECK(!instruction.is_signed) << "unknown instruction " << name;
    instruction.op = name.starts_with("ld.") ? kLoad : kStore;
    instruction.is_shared = name.find(".shared") != std::string_view::npos;
    return instruction;
  }
  CHECK(kOps->contains(stem) && !(instruction.is_signed && (stem == "div" || stem == "rem")))
      << "unknown instruction " << name;
  instruction.op = kOps->at(stem);
  if (stem == "mul.wide") instruction.result_bits *= 2;
  if (stem.starts_with("cvt.")) instruction.result_bits = BitsOf(stem.substr(4));
  return instruction;
}

class Reader {
 public:
  Program Read(std::string_view text) && {
    Words statement;
    for (const std::string_view line : absl::StrSplit(text, '\n')) {
      std::ranges::copy(WordsOf(line), std::back_inserter(statement));
      // Only a call takes several lines.
      if (statement.empty() || (statement[0] == "call.uni" && !line.ends_with(';'))) continue;
      ReadStatement(std::exchange(statement, {}));
    }
    EndFunction();
    return std::move(program_);
  }

 private:
  void ReadStatement(Words words) {
    if (words[0] == ".visible") words.erase(words.begin());
    const std::string_view first = words[0];
    if (first == ".entry" || first == ".func") {
      BeginFunction(words);
    } else if (first == ".global" || first == ".const") {
      ReadConstant(words);
    } else if (first == ".param" || first == ".local") {
      const Variable variable = Declare(absl::MakeSpan(words));
      if (words[4].find("_param_") != std::string_view::npos) {
        function_->parameters.push_back(variable);
      }
    } else if (first == ".shared") {
      CHECK_EQ(std::exchange(function_->shared_bytes, NumberIn(words.at(5))), 0U);
      slots_[words[4]] = NewSlot(0);
    } else if (first.ends_with(':')) {
      labels_[first.substr(0, first.size() - 1)] = static_cast<int32_t>(function_->code.size());
    } else if (!first.starts_with('.')) {  // The other directives do not change what is computed.
      ReadInstruction(absl::MakeSpan(words));
    }
  }

  // A function that was only declared so far is read again.
  void BeginFunction(const Words& words) {
    EndFunction();
    function_ = &(program_.functions[std::string(words.back())] = {});
    slots_ = {{"%ctaid.x", kBlockSlot}, {"%ntid.x", kBlockSizeSlot}, {"%tid.x", kThreadSlot}};
    if (words[0] == ".func") function_->parameters = {Declare(absl::MakeSpan(words).subspan(1))};
  }

  void EndFunction() {
    for (const auto& [at, label] : std::exchange(branches_, {})) {
      function_->code[at].number = labels_.at(label);
    }
  }

  // ".const .align 4 .u32 name = 1", or ".global .align 8 .b8 name[2] = {1, 2}".
  void ReadConstant(const Words& words) {
    const size_t width = BitsOf(words.at(3).substr(1)) / 8;
    const bool is_array = words[3] == ".b8";
    std::vector<uint8_t>& bytes =
        program_.constants.emplace_back(is_array ? NumberIn(words.at(5)) : width);
    const auto values = absl::MakeSpan(words).subspan(is_array ? 6 : 5);
    CHECK_LE(values.size() * width, bytes.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const uint64_t value = NumberIn(values[i]);
      std::memcpy(&bytes[i * width], &value, width);
    }
    addresses_[words[4]] = reinterpret_cast<uintptr_t>(bytes.data());
  }

  // ".param .align 4 .b8 name[32]".
  Variable Declare(absl::Span<const std::string_view> words) {
    CHECK(words.size() >= 6 && words[3] == ".b8") << "unknown declaration of " << words.back();
    const Variable variable = {NewSlot(0), function_->frame_bytes,
                               static_cast<uint32_t>(NumberIn(words[5]))};
    function_->frame_bytes += (variable.size + 15) / 16 * 16;
    function_->variables.push_back(variable);
    slots_[words[4]] = variable.slot;
    return variable;
  }

  void ReadInstruction(absl::Span<const std::string_view> words) {
    const std::string_view guard = words[0].starts_with('@') ? words[0].substr(1) : "";
    if (!guard.empty()) words.remove_prefix(1);
    Instruction instruction = Decode(words[0]);
    instruction.runs_if = !guard.starts_with('!');
    if (!guard.empty()) instruction.guard = SlotOf(guard.substr(instruction.runs_if ? 0 : 1));

    Words operands(words.begin() + 1, words.end());
    if (instruction.op == Op::kBranch) {
      branches_.emplace_back(function_->code.size(), operands.at(0));
    } else if (instruction.op == Op::kCall) {
      instruction.number = AddCall(operands);
    } else if (instruction.op == Op::kBarrier) {
      CHECK_EQ(operands.at(0), "-1") << "a barrier is for part of a warp";
    } else {
      ReadOperands(std::move(operands), instruction);
    }
    function_->code.push_back(instruction);
  }

  void ReadOperands(Words operands, Instruction& instruction) {
    if (instruction.op == Op::kLoad) std::ranges::rotate(operands, operands.end() - 1);
    if (instruction.op == Op::kLoad || instruction.op == Op::kStore) {
      const Words address = absl::StrSplit(operands[0], '+');
      operands[0] = address[0];
      if (address.size() > 1) instruction.number = static_cast<int32_t>(NumberIn(address[1]));
    }
    CHECK_LE(operands.size(), instruction.op == Op::kMov ? 2 : std::size(instruction.operands));
    for (const std::string_view operand : operands) {
      instruction.operands[instruction.count++] = SlotOf(operand);
    }
  }

  // The result, the function, and its arguments.
  int32_t AddCall(Words operands) {
    Function::Call& call = function_->calls.emplace_back();
    call.callee = &program_.functions.at(std::string(operands.at(1)));
    operands.erase(operands.begin() + 1);
    for (const std::string_view name : operands) {
      call.parameters.push_back(
          *std::ranges::find(function_->variables, slots_.at(name), &Variable::slot));
    }
    return static_cast<int32_t>(function_->calls.size() - 1);
  }

  Slot SlotOf(std::string_view word) {
    if (const auto known = slots_.find(word); known != slots_.end()) return known->second;
    if (addresses_.contains(word)) return slots_[word] = NewSlot(addresses_.at(word));
    const bool is_register = word.starts_with('%') && word.find('.') == std::string_view::npos;
    return slots_[word] = NewSlot(is_register ? 0 : NumberIn(word));
  }

  Slot NewSlot(uint64_t value) {
    function_->slots.push_back(value);
    return function_->slots.size() - 1;
  }

  Program program_;
  absl::flat_hash_map<std::string_view, uint64_t> addresses_;
  absl::flat_hash_map<std::string_view, int32_t> labels_;

  // For the function that is being read.
  Function* function_ = nullptr;
  absl::flat_hash_map<std::string_view, Slot> slots_;
  std::vector<std::pair<size_t, std::string_view>> branches_;
};

}  // namespace

Program ReadProgram(std::string_view text) { return Reader().Read(text); }

}  // namespace keygrove::ptx
