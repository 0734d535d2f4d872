// The parameter sets of K2SN-MSS, which differ only in their height.
#pragma once

#include <vector>

#include "schemes/core/set_family.h"

namespace keygrove {

const std::vector<ParameterSet>& K2snSets();

extern const SetFamily kK2snFamily;

}  // namespace keygrove
