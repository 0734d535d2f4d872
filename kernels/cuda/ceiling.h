// Measures the most hashing that a card can do: chained compressions that touch no memory.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "kernels/cuda/driver.h"

namespace keygrove {

struct CeilingRun {
  uint32_t threads = 0;
  double compressions_per_second = 0;
  Node last_value;  // Of the last thread, to check the work.
};

absl::StatusOr<CeilingRun> RunCeiling(CardDriver& driver, int card, HashFunction hash,
                                      uint32_t steps);

}  // namespace keygrove
