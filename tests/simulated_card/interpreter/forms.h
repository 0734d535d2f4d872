// The instructions that the interpreter knows. NVIDIA documents little more than their names, so
// their meaning is our reading, which the right hashes confirm.
//
// To add an instruction, add a row to one of the three lists, and a function if none fits.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/simulated_card/interpreter/instruction.h"

namespace keygrove::simulated {

// One way to write an instruction. The first form that matches in full is taken, so a modifier or
// an operand that no row names is never ignored. A form also serves for its uniform twin, whose
// mnemonic starts with a U.
//
// `operands` has a word for each operand:
//
//   d, d64, d128   a register to write, of so many bits      Instruction::destination
//   q              a predicate to write                      outputs
//   a, a64, a128   a register, a number or a constant        sources
//   -a, -a64, ~a   the same, which may be negated, inverted  sources
//   p              a predicate, which may be inverted        inputs
//   n, n<32        a number; one below 32                    numbers
//   half           a 16-bit floating-point number            numbers, as its bits
//   b              a convergence barrier                     numbers
//   [64], [32]     an address of so many bits                address
//   c[]            an address in a constant bank             address
//
// Any other word stands for itself.
struct Form {
  std::string mnemonic;
  std::string operands;
  Execute execute;
  uint32_t mode = 0;  // For a function that serves several forms.
};

std::vector<Form> ArithmeticForms();
std::vector<Form> LoadAndStoreForms();
std::vector<Form> ControlForms();

}  // namespace keygrove::simulated
