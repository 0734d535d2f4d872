// Runs the threads of one warp on the CPU, with their barrier and their shared memory.
//
// The time between two barriers is an epoch. A card may order the threads' accesses within one in
// any way, so two threads that touch a row in the same epoch are at fault unless both only read.
// That is reported whichever order the threads happened to take.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "absl/status/status.h"
#include "kernels/cuda/device/warp.h"

namespace keygrove {

// Calls `body` for each of the warp's threads, all at once. Each thread runs past its barrier
// number `omitted_barrier` as if the kernel had none there.
absl::Status RunEmulatedWarp(const std::function<void(uint32_t thread, WarpModel&)>& body,
                             std::optional<uint32_t> omitted_barrier = std::nullopt);

}  // namespace keygrove
