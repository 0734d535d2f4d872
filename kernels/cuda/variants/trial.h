// The work on which a variant is timed, and compared with the product's kernel.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/core/backend.h"

namespace keygrove {

struct Trial {
  uint32_t leaves = 0;
  std::vector<Node> roots;
};

// Computes up to `leaves` leaves, at least a warp's, of keys that are abreast and have public
// seeds.
absl::StatusOr<Trial> RunTrial(Backend& card, const LeafParams& params, uint32_t leaves);

// Runs a trial that fills either card on both. DataLoss if their roots differ.
absl::Status CheckEqualResults(Backend& product, Backend& variant, const LeafParams& params);

}  // namespace keygrove
