// The known-answer test that a device passes before its first job.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "kernels/core/backend.h"
#include "schemes/scheme.h"

namespace keygrove {

// A tree with public seeds, for tests and measurements. Each `key` has other seeds.
TreeSpec SelfTestTree(const LeafParams& params, int key = 0);

// Runs one batch of about `leaves` leaves, at least two, which takes turns among `trees` trees.
// They repeat the seeds of kKeysAbreast keys. Each key has an answer of its own, so a kernel that
// mixes keys up fails. DataLoss means a wrong answer.
absl::Status RunSelfTest(Backend& backend, const LeafParams& params, uint32_t leaves,
                         int trees = 1);

}  // namespace keygrove
