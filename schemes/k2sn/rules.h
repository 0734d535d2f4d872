// The plain rules of K2SN-MSS, which signs the SHA-256 of a message.
#pragma once

#include "schemes/core/rules.h"

namespace keygrove {

const TreeRules& K2snTreeRules();
const OtsRules& KsnOtsRules();

}  // namespace keygrove
