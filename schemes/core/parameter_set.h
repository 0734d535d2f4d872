// A parameter set, and how its signatures are spread over its trees.
#pragma once

#include <string>
#include <vector>

#include "schemes/core/signature_index.h"
#include "schemes/core/tree.h"

namespace keygrove {

struct ParameterSet {
  std::string name;
  std::vector<TreeParams> levels;  // The top one first. All share one scheme, hash and n.

  const TreeParams& top() const { return levels.front(); }

  // The height of the levels from `level` down: one of its trees serves 2^that signatures.
  int HeightFrom(size_t level) const;

  bool operator==(const ParameterSet&) const = default;
};

inline SignatureIndex SignatureCount(const ParameterSet& params) {
  return SignatureIndex(1) << params.HeightFrom(0);
}

// The leaf that signature `index` uses on each level.
std::vector<LeafIndex> LeavesAt(const ParameterSet& params, const SignatureIndex& index);

// The first signature of the tree on `level` that follows the one that `index` uses.
SignatureIndex StartOfFollowingTree(const ParameterSet& params, size_t level,
                                    const SignatureIndex& index);

// A leaf of Winternitz chains, each of which signs `log_w` bits.
constexpr LeafParams WinternitzLeaf(Scheme scheme, HashFunction hash, int n, int log_w) {
  return {scheme, hash, n, log_w, ChainCount(n, log_w)};
}

}  // namespace keygrove
