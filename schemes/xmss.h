// XMSS and WOTS+ as RFC 8391 and SP 800-208 write them.
#pragma once

#include "schemes/scheme.h"

namespace keygrove {

const SchemeRules& XmssRules();

}  // namespace keygrove
