// The parameter sets of XMSS and XMSS^MT.
#pragma once

#include <vector>

#include "schemes/core/parameter_set.h"

namespace keygrove {

// The 21 sets of XMSS, then the 56 of XMSS^MT.
const std::vector<ParameterSet>& XmssSets();

// The 192-bit sets were defined together with PRF_keygen, and have no older derivation.
inline bool XmssHasLeafSeeds(const LeafParams& params) { return params.n != 24; }

}  // namespace keygrove
