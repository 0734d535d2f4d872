// Reads single operands as cuobjdump writes them. Each function gives nothing for another kind.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "tests/simulated_card/interpreter/instruction.h"

namespace keygrove::simulated {

// "0x1f" or "-0x1".
std::optional<uint64_t> ReadNumber(std::string_view text);
// "-20.390625", as the bits of a half-precision number.
std::optional<uint32_t> ReadHalf(std::string_view text);
// "P0", "!UP1" or "PT".
std::optional<Predicate> ReadPredicate(std::string_view text);
// "B3".
std::optional<uint32_t> ReadBarrier(std::string_view text);

// The operands that take slots, for one kernel.
class SlotReader {
 public:
  explicit SlotReader(uint32_t registers) : registers_(registers) {}

  // "R4", "UR4" or "RZ", as the first of so many words.
  std::optional<Slot> ReadRegister(std::string_view text, uint32_t words) const;
  // The same, or a number, or "c[0x0][0x210]".
  std::optional<Slot> ReadValue(std::string_view text, uint32_t words);

  // "[R2+0x8]" or "desc[UR4][R2.64+UR6]".
  std::optional<Address> ReadAddress(std::string_view text, bool is_wide) const;
  // "c[0x3][R2+0x8]".
  std::optional<Address> ReadConstantAddress(std::string_view text) const;

  const std::vector<Literal>& literals() const { return literals_; }

 private:
  Slot SlotFor(const std::vector<Literal>& words);

  uint32_t registers_;
  std::vector<Literal> literals_;
  std::map<std::vector<Literal>, Slot> slots_;
};

}  // namespace keygrove::simulated
