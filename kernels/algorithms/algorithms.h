// Picks the leaf and node algorithm for a parameter set, over a back end's hashes.
//
// An algorithm (XmssLanes, LmsLanes) is built from `tree(lane)`, a TreeInput pointer, and has:
//
//   ChainEnd(params, leaf word, chain)           the public end of one Winternitz chain
//   ChainStart(params, leaf word, chain word)    its secret value before step kFirstStep
//   Walk(leaf word, chain word, value, from, to) the value after the steps from `from` up to `to`
//   Leaf(params, leaf(lane), chain_end(chain))   a leaf, from its chain ends in order
//   Parent(level, index(lane), left, right)      the node at (level, index)
//
// XMSS also has LTreeParent and TrialDigest, for signers, and WalkAbreast, for batches of keys.
#pragma once

#include "kernels/algorithms/lms_lanes.h"
#include "kernels/algorithms/xmss_lanes.h"
#include "kernels/hash/keccak.h"
#include "kernels/hash/sha2.h"
#include "schemes/core/tree.h"

namespace keygrove {

// For a hash that serves both schemes with n = 24 or 32.
template <template <class> class Make, class Hash>
auto SelectAlgorithmForHash(const LeafParams& params) {
  if (params.scheme == Scheme::kLms) {
    return params.n == 24 ? Make<LmsLanes<Hash, 24>>::Get() : Make<LmsLanes<Hash, 32>>::Get();
  }
  return params.n == 24 ? Make<XmssLanes<Hash, 24>>::Get() : Make<XmssLanes<Hash, 32>>::Get();
}

// Returns `Make<Algorithm>::Get()`.
template <template <class> class Make, class Lanes32, class Lanes64>
auto SelectAlgorithm(const LeafParams& params) {
  switch (params.hash) {
    case HashFunction::kSha256:
      return SelectAlgorithmForHash<Make, Sha2<Lanes32>>(params);
    case HashFunction::kSha512:
      return Make<XmssLanes<Sha2<Lanes64>, 64>>::Get();
    case HashFunction::kShake128:
      return Make<XmssLanes<Shake128<Lanes64>, 32>>::Get();
    case HashFunction::kShake256:
      break;
  }
  return params.n == 64 ? Make<XmssLanes<Shake256<Lanes64>, 64>>::Get()
                        : SelectAlgorithmForHash<Make, Shake256<Lanes64>>(params);
}

}  // namespace keygrove
