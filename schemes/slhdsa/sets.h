// The parameter sets of SLH-DSA: the twelve of FIPS 205, and the six of the SP 800-230 draft.
#pragma once

#include <vector>

#include "schemes/core/parameter_set.h"

namespace keygrove {

const std::vector<ParameterSet>& SlhDsaSets();

// The simple 128-bit sets of SPHINCS+ 3.1 with Haraka, which FIPS 205 left out.
const std::vector<ParameterSet>& HarakaSets();

// The one of all those whose top tree this is, or null.
const ParameterSet* FindSlhDsaSet(const TreeParams& top);

}  // namespace keygrove
