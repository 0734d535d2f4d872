// LMS and LM-OTS as RFC 8554 and SP 800-208 write them.
#pragma once

#include "schemes/core/rules.h"

namespace keygrove {

inline constexpr int kLmsIdSize = 16;

const TreeRules& LmsTreeRules();
const ChainRules& LmOtsRules();

}  // namespace keygrove
