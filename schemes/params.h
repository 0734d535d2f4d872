// The catalogue of parameter sets.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/tree.h"

namespace keygrove {

struct ParameterSet {
  std::string name;
  TreeParams tree;

  bool operator==(const ParameterSet&) const = default;
};

// The 21 sets of XMSS, then the 80 pairs of LMS and LM-OTS.
const std::vector<ParameterSet>& AllParameterSets();

// Ignores letter case. The error for an unknown name lists the nearest ones.
absl::StatusOr<ParameterSet> FindParameterSet(std::string_view name);

// One entry for each distinct way to compute a leaf.
std::vector<LeafParams> AllLeafParams();

}  // namespace keygrove
