// A parameter set, and how its signatures are spread over its trees.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schemes/core/signature_index.h"
#include "schemes/core/tree.h"

namespace keygrove {

// What only a stateless set has. Its signatures choose their leaves by the message's hash.
struct StatelessParams {
  TreeParams fors;
  int fors_trees = 0;
  int log_signatures = 0;  // A key may sign 2^that times.
  int kept_level = 0;      // A private key keeps this level of its top tree.
  std::string identifier;  // The set's object identifier, dotted; empty if it has none.

  bool operator==(const StatelessParams&) const = default;
};

struct ParameterSet {
  std::string name;
  std::vector<TreeParams> levels;  // The top one first. All share one scheme, hash and n.
  std::optional<StatelessParams> stateless = std::nullopt;
  bool is_draft = false;  // Its standard may still change it.

  const TreeParams& top() const { return levels.front(); }

  // The height of the levels from `level` down: one of its trees serves 2^that signatures.
  int HeightFrom(size_t level) const;

  bool operator==(const ParameterSet&) const = default;
};

inline SignatureIndex SignatureCount(const ParameterSet& params) {
  return SignatureIndex(1) << (params.stateless ? params.stateless->log_signatures
                                                : params.HeightFrom(0));
}

// Whether a signer must count. Nobody reaches FIPS 205's limit of 2^64 signatures.
inline bool CountsSignatures(const ParameterSet& params) {
  return !params.stateless || params.stateless->log_signatures < 64;
}

// The same set for a verifier, whose keys get their one-time keys in that way.
inline ParameterSet WithDerivation(ParameterSet params, Derivation derivation) {
  for (TreeParams& level : params.levels) level.leaf.derivation = derivation;
  return params;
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
