// The bytes of XMSS and XMSS^MT (RFC 8391).
#pragma once

#include "schemes/core/wire_rules.h"

namespace keygrove {

const WireRules& XmssWire();

}  // namespace keygrove
