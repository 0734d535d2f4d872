// Keys as the engine's work: each one's seeds and trees, and how their nodes become that key.
#pragma once

#include <memory>

#include "engine/order.h"
#include "engine/work.h"

namespace keygrove {

// `order` must be valid.
std::unique_ptr<const Work> KeysOf(Order order);

// A key's first sector, with zeros for all its values and the longest row of any sector. No later
// sector is larger but for its indexes.
GeneratedKey BlankKey(const Order& order);

}  // namespace keygrove
