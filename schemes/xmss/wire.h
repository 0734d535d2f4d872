// The bytes of XMSS and XMSS^MT (RFC 8391).
#pragma once

#include "schemes/core/wire_rules.h"

namespace keygrove {

const WireRules& XmssWire();

// As XMSS, but under private identifiers, and with a counter of eight bytes after the randomizer.
const WireRules& WotsBrWire();
const WireRules& WotsCWire();

}  // namespace keygrove
