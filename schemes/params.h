// The catalogue of parameter sets.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/core/node.h"
#include "schemes/core/parameter_set.h"
#include "schemes/lms/sets.h"

namespace keygrove {

// The 21 sets of XMSS, the 56 of XMSS^MT, then the 80 pairs of LMS and LM-OTS.
const std::vector<ParameterSet>& AllParameterSets();

// Ignores letter case, and takes LMS names joined by commas for HSS. The error for an unknown name
// lists the nearest ones.
absl::StatusOr<ParameterSet> FindParameterSet(std::string_view name);

// One entry for each distinct way to compute a leaf.
std::vector<LeafParams> AllLeafParams();

}  // namespace keygrove
