// The catalogue of parameter sets.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/signature_index.h"
#include "schemes/tree.h"

namespace keygrove {

inline constexpr size_t kMaxHssLevels = 8;

struct ParameterSet {
  std::string name;
  std::vector<TreeParams> levels;  // The top one first. All share one scheme, hash and n.

  const TreeParams& top() const { return levels.front(); }

  // The height of the levels from `level` down: one of its trees serves 2^that signatures.
  int HeightFrom(size_t level) const;

  bool operator==(const ParameterSet&) const = default;
};

// The 21 sets of XMSS, the 56 of XMSS^MT, then the 80 pairs of LMS and LM-OTS.
const std::vector<ParameterSet>& AllParameterSets();

// Ignores letter case, and takes LMS names joined by commas for HSS. The error for an unknown name
// lists the nearest ones.
absl::StatusOr<ParameterSet> FindParameterSet(std::string_view name);

// Null for codes that name no set.
const ParameterSet* FindLmsTypes(uint32_t lms_type, uint32_t ots_type);

// One entry for each distinct way to compute a leaf.
std::vector<LeafParams> AllLeafParams();

inline SignatureIndex SignatureCount(const ParameterSet& params) {
  return SignatureIndex(1) << params.HeightFrom(0);
}

// The leaf that signature `index` uses on each level.
std::vector<LeafIndex> LeavesAt(const ParameterSet& params, const SignatureIndex& index);

// The first signature of the tree on `level` that follows the one that `index` uses.
SignatureIndex StartOfFollowingTree(const ParameterSet& params, size_t level,
                                    const SignatureIndex& index);

}  // namespace keygrove
