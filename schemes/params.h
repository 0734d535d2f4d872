// The catalogue of parameter sets.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/core/node.h"
#include "schemes/core/parameter_set.h"
#include "schemes/lms/sets.h"

namespace keygrove {

// Every scheme's sets, in the order of the scheme table.
const std::vector<ParameterSet>& AllParameterSets();

// Ignores letter case, and takes LMS names joined by commas for HSS. The error for an unknown name
// lists the nearest ones.
absl::StatusOr<ParameterSet> FindParameterSet(std::string_view name);

// One entry for each distinct way to compute a leaf.
std::vector<LeafParams> AllLeafParams();

// InvalidArgument unless AllLeafParams has it. Trees of such leaves can be computed at any height.
absl::Status CheckLeafKind(const LeafParams& leaf);
absl::Status CheckLeafKinds(const ParameterSet& params);

// InvalidArgument unless FindParameterSet gives exactly this, so that others can know it by name.
absl::Status CheckListed(const ParameterSet& params);

}  // namespace keygrove
