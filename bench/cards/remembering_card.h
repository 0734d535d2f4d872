// A card for signatures of one message, over and over. It has the CPU compute each job once and
// looks the answer up from then on, so that a benchmark sees the host alone. Only bench/host links
// it.
#pragma once

#include "engine/devices/device_pool.h"

namespace keygrove {

// The CPU's back ends, and such a card as "cuda".
DeviceSources WithRememberingCard();

}  // namespace keygrove
