// The bytes of K2SN-MSS's public keys and signatures.
#pragma once

#include "schemes/core/wire_rules.h"

namespace keygrove {

const WireRules& K2snWire();

}  // namespace keygrove
