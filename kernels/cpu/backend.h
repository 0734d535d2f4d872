// The CPU back ends: one driver over each instruction set's lane kernels.
#pragma once

#include <vector>

#include "kernels/core/backend.h"

namespace keygrove {

// "portable", which is always available, comes first.
std::vector<BackendOffer> OfferCpuBackends();

}  // namespace keygrove
