#include "tests/simulated_card/interpreter/operands.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tests/simulated_card/interpreter/warp.h"

namespace keygrove::simulated {
namespace {

// The number after `prefix`, if it is below `limit`.
std::optional<uint32_t> IndexAfter(std::string_view prefix, std::string_view text, uint32_t limit) {
  uint32_t index = 0;
  if (!absl::ConsumePrefix(&text, prefix) || !absl::SimpleAtoi(text, &index) || index >= limit) {
    return std::nullopt;
  }
  return index;
}

}  // namespace

std::optional<uint64_t> ReadNumber(std::string_view text) {
  const bool is_negative = absl::ConsumePrefix(&text, "-");
  uint64_t number = 0;
  if (!text.starts_with("0x") || !absl::SimpleHexAtoi(text, &number)) return std::nullopt;
  return is_negative ? -number : number;
}

std::optional<uint32_t> ReadHalf(std::string_view text) {
  double value = 0;
  if (!absl::SimpleAtod(text, &value) || !std::isfinite(value)) return std::nullopt;
  // The fraction's leading one, which a subnormal number lacks, adds one to the exponent's field.
  constexpr int kLowestExponent = -14;
  constexpr int kFractionBits = 10;
  const int exponent = value == 0 ? kLowestExponent : std::max(std::ilogb(value), kLowestExponent);
  const auto fraction =
      static_cast<uint32_t>(std::lround(std::ldexp(std::abs(value), kFractionBits - exponent)));
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  return sign + ((exponent - kLowestExponent) << kFractionBits) + fraction;
}

std::optional<Predicate> ReadPredicate(std::string_view text) {
  const LaneMask flip = absl::ConsumePrefix(&text, "!") ? kAllLanes : 0;
  if (text == "PT") return Predicate{kTruePredicate, flip};
  const uint32_t first = absl::ConsumePrefix(&text, "U") ? kFirstUniformPredicate : 0;
  const std::optional<uint32_t> index = IndexAfter("P", text, kTruePredicate);
  if (!index.has_value()) return std::nullopt;
  return Predicate{static_cast<uint8_t>(first + *index), flip};
}

std::optional<uint32_t> ReadBarrier(std::string_view text) {
  return IndexAfter("B", text, Warp::kConvergenceBarriers);
}

std::optional<Slot> SlotReader::ReadRegister(std::string_view text, uint32_t words) const {
  if (text == "RZ" || text == "URZ") return kZeroSlot;
  const bool is_uniform = absl::ConsumePrefix(&text, "U");
  const uint32_t count = is_uniform ? kUniformRegisters : registers_;
  const std::optional<uint32_t> index = IndexAfter("R", text, count);
  if (!index.has_value() || *index + words > count) return std::nullopt;
  return (is_uniform ? kFirstUniformSlot : 0) + *index;
}

std::optional<Slot> SlotReader::ReadValue(std::string_view text, uint32_t words) {
  std::vector<Literal> literals;
  if (const std::optional<uint64_t> number = ReadNumber(text); number.has_value() && words <= 2) {
    for (uint32_t word = 0; word < words; ++word) {
      literals.push_back({std::nullopt, static_cast<uint32_t>(*number >> (32 * word))});
    }
  } else if (const std::optional<Address> address = ReadConstantAddress(text)) {
    if (address->base != kZeroSlot || address->uniform != kZeroSlot) return std::nullopt;
    for (uint32_t word = 0; word < words; ++word) {
      literals.push_back({address->bank, address->offset + 4 * word});
    }
  } else {
    return ReadRegister(text, words);
  }
  return SlotFor(literals);
}

Slot SlotReader::SlotFor(const std::vector<Literal>& words) {
  const auto [found, is_new] = slots_.try_emplace(words, kFirstLiteralSlot + literals_.size());
  if (is_new) literals_.insert(literals_.end(), words.begin(), words.end());
  return found->second;
}

std::optional<Address> SlotReader::ReadAddress(std::string_view text, bool is_wide) const {
  if (is_wide && text.starts_with("desc[")) text.remove_prefix(text.find(']') + 1);
  if (!absl::ConsumePrefix(&text, "[") || !absl::ConsumeSuffix(&text, "]")) return std::nullopt;
  Address address;
  for (std::string_view term : absl::StrSplit(text, '+')) {
    if (const std::optional<uint64_t> offset = ReadNumber(term)) {
      address.offset = static_cast<int32_t>(*offset);
      continue;
    }
    const bool is_uniform = term.starts_with('U');
    if (!is_uniform) {
      address.base_is_wide = is_wide && !absl::ConsumeSuffix(&term, ".U32");
      if (address.base_is_wide) absl::ConsumeSuffix(&term, ".64");
      if (absl::ConsumeSuffix(&term, ".X4")) address.scale = 4;
      if (absl::ConsumeSuffix(&term, ".X8")) address.scale = 8;
      if (absl::ConsumeSuffix(&term, ".X16")) address.scale = 16;
    }
    const bool takes_two = is_uniform ? is_wide : address.base_is_wide;
    const std::optional<Slot> slot = ReadRegister(term, takes_two ? 2 : 1);
    if (!slot.has_value()) return std::nullopt;
    (is_uniform ? address.uniform : address.base) = *slot;
  }
  return address;
}

std::optional<Address> SlotReader::ReadConstantAddress(std::string_view text) const {
  const size_t end = text.find(']');
  if (!text.starts_with("c[") || end == std::string_view::npos) return std::nullopt;
  const std::optional<uint64_t> bank = ReadNumber(text.substr(2, end - 2));
  std::optional<Address> address = ReadAddress(text.substr(end + 1), /*is_wide=*/false);
  if (!bank.has_value() || !address.has_value()) return std::nullopt;
  address->bank = *bank;
  return address;
}

}  // namespace keygrove::simulated
