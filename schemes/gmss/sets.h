// The parameter sets of MSS and GMSS with SHA-256: one to four layers of any height and width.
#pragma once

#include <vector>

#include "schemes/core/set_family.h"

namespace keygrove {

const std::vector<ParameterSet>& GmssSets();

extern const SetFamily kGmssFamily;

// A top tree's type holds a byte for each of its set's layers, the top one lowest.
size_t GmssLayers(const TreeParams& top);

}  // namespace keygrove
