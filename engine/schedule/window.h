// How many of an order's keys may be unreleased at once, and the memory that each takes.
#pragma once

#include <cstdint>

#include "engine/devices/route.h"
#include "engine/order.h"
#include "engine/plans/key_layout.h"

namespace keygrove {

// Enough keys to keep every worker busy while the caller stores the last ones, within a bound on
// their nodes and within the order's own limit.
uint64_t WindowFor(const Order& order, const WorkLayout& layout, const Route& route);

// The most that one key takes, which is while it is put together from its finished trees.
uint64_t MemoryPerKey(const Order& order, const WorkLayout& layout);

}  // namespace keygrove
