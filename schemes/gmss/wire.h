// The bytes of MSS's and GMSS's public keys and signatures.
#pragma once

#include "schemes/core/wire_rules.h"

namespace keygrove {

const WireRules& GmssWire();

}  // namespace keygrove
