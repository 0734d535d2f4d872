// SWIFFT by its definition, as sums of products. No secret steers a branch or an address.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "schemes/core/swifft_task.h"

namespace keygrove {

using SwifftKey = std::array<uint8_t, kSwifftKeySize>;
using SwifftInput = std::array<int16_t, kSwifftKeySize>;  // Each is from 0 to 255.
using Coordinates = std::array<int, kSwifftDegree>;       // Each is from 0 to 256.

// Under the variant of `key` for this index and level.
Coordinates Swifft(SwifftKey key, uint32_t index, uint8_t level, const SwifftInput& input);

void RunPlainSwiffts(const SwifftKey& key, absl::Span<const SwifftTask> tasks);

Node PackCoordinates(const Coordinates& coordinates);

// Nothing if a coordinate is above 256.
std::optional<Coordinates> UnpackCoordinates(const Node& node);

}  // namespace keygrove
