// The known-answer test that a device passes before its first job.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "kernels/core/backend.h"
#include "schemes/scheme.h"

namespace keygrove {

// A tree with public seeds, for tests and measurements.
TreeSpec SelfTestTree(const LeafParams& params);

// Runs one batch of about `leaves` leaves, at least two, which takes turns among that many
// copies of the tree. DataLoss means a wrong answer.
absl::Status RunSelfTest(Backend& backend, const LeafParams& params, uint32_t leaves,
                         int trees = 1);

}  // namespace keygrove
