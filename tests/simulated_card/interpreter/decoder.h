// Turns cuobjdump's listing of a kernel into instructions.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "tests/simulated_card/interpreter/instruction.h"

namespace keygrove::simulated {

// Each line is like `/*0070*/ @P0 IADD3 R1, R2, -0x1, RZ`. Fails at the first that matches none of
// the forms, whether or not a thread would reach it. The kernel has so many `registers`.
absl::StatusOr<Program> Decode(std::string_view listing, uint32_t registers);

}  // namespace keygrove::simulated
