// The catalogue of parameter sets.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/core/node.h"
#include "schemes/core/parameter_set.h"
#include "schemes/lms/sets.h"

namespace keygrove {

// Every standard scheme's sets, in the order of the scheme table.
const std::vector<ParameterSet>& AllParameterSets();

// The same for the experimental schemes. Some of those have further sets, such as other heights.
const std::vector<ParameterSet>& ExperimentalSets();

// Whether it names one of those, or is spelt as a family of them is. This CPU need not run the set.
bool IsExperimentalName(std::string_view name);

// InvalidArgument for an experimental set, unless it `is_wanted`.
absl::Status CheckNotExperimental(const ParameterSet& params, bool is_wanted);

// Ignores letter case, and takes LMS names joined by commas for HSS. The error for an unknown name
// lists the nearest ones.
absl::StatusOr<ParameterSet> FindParameterSet(std::string_view name);

// One entry for each distinct way to compute a leaf, in the standard and the experimental schemes.
std::vector<LeafParams> AllLeafParams();
std::vector<LeafParams> ExperimentalLeafParams();

// InvalidArgument unless one of those has it, and Unavailable if this CPU cannot compute it. Trees
// of such leaves can be computed at any height.
absl::Status CheckLeafKind(const LeafParams& leaf);
absl::Status CheckLeafKinds(const ParameterSet& params);

// InvalidArgument unless FindParameterSet gives exactly this, so that others can know it by name.
absl::Status CheckListed(const ParameterSet& params);

}  // namespace keygrove
