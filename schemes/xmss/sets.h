// The parameter sets of XMSS and XMSS^MT.
#pragma once

#include <vector>

#include "schemes/core/parameter_set.h"

namespace keygrove {

// The 21 sets of XMSS, then the 56 of XMSS^MT.
const std::vector<ParameterSet>& XmssSets();

}  // namespace keygrove
