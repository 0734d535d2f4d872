// Picks the leaf and node algorithm for a parameter set, over a back end's hashes.
//
// An algorithm (XmssLanes, LmsLanes, SlhDsaLanes, HarakaLanes) is built from `tree(lane)`, a
// TreeInput pointer, and has:
//
//   Computes(params)                             whether it is for exactly these, but for the hash
//   ChainEnd(params, leaf word, chain)           the public end of one Winternitz chain
//   ChainStart(params, leaf word, chain word)    its secret value before step kFirstStep
//   Walk(leaf word, chain word, value, from, to) the value after the steps from `from` up to `to`
//   Leaf(params, leaf(lane), chain_end(chain))   a leaf, from its chain ends in order
//   Parent(level, index(lane), left, right)      the node at (level, index)
//
// LMS also has LeafMidstate, which Walk can take so that a leaf's chains share their first rounds.
// LMS and SLH-DSA have MidstateOfSteps and Step, for lanes that are at different steps.
// XMSS also has LTreeParent and TrialDigest, for signers. For batches of keys it has WalkAbreast on
// a CPU, and WalkInWarp on a GPU. GmssLanes has WholeLeaf in place of ChainEnd, ChainStart and
// Leaf.
#pragma once

#include "kernels/algorithms/gmss_lanes.h"
#include "kernels/algorithms/lms_lanes.h"
#include "kernels/algorithms/slhdsa_lanes.h"
#include "kernels/algorithms/xmss_lanes.h"
#include "kernels/hash/keccak.h"
#include "kernels/hash/narrow_sha512.h"
#include "kernels/hash/sha2.h"
#include "schemes/core/tree.h"

namespace keygrove {

// Returns `Make<Algorithm>::Get()` for the algorithm that computes `params`, or else an empty
// value. The algorithms must all be built on the hash that `params` names.
template <template <class> class Make, class Algorithm, class... Others>
auto SelectAmong(const LeafParams& params) -> decltype(Make<Algorithm>::Get()) {
  if (Algorithm::Computes(params)) return Make<Algorithm>::Get();
  if constexpr (sizeof...(Others) > 0) return SelectAmong<Make, Others...>(params);
  return {};
}

// The same among SLH-DSA's SHA2 sets and `Others`. The larger sets hash their nodes with SHA-512.
template <template <class> class Make, class Sha256, class Lanes64, class... Others>
auto SelectAmongSlhDsaAnd(const LeafParams& params) {
  using Sha512 = NarrowSha512<typename Sha256::Lanes, Lanes64>;
  return SelectAmong<Make, Others..., SlhDsaLanes<Sha256, 16>, SlhDsaLanes<Sha256, 24, Sha512>,
                     SlhDsaLanes<Sha256, 32, Sha512>>(params);
}

// The same among all algorithms.
template <template <class> class Make, class Lanes32, class Lanes64, class KeccakLanes = Lanes64>
auto SelectAlgorithm(const LeafParams& params) {
  using Sha256 = Sha2<Lanes32>;
  using Shake = Shake256<KeccakLanes>;
  switch (params.hash) {
    case HashFunction::kSha256:
      return SelectAmongSlhDsaAnd<Make, Sha256, Lanes64, LmsLanes<Sha256, 24>, LmsLanes<Sha256, 32>,
                                  XmssLanes<Sha256, 24>, XmssLanes<Sha256, 32>, GmssLanes<Sha256>>(
          params);
    case HashFunction::kSha512:
      return SelectAmong<Make, XmssLanes<Sha2<Lanes64>, 64>>(params);
    case HashFunction::kShake128:
      return SelectAmong<Make, XmssLanes<Shake128<KeccakLanes>, 32>>(params);
    case HashFunction::kShake256:
      return SelectAmong<Make, LmsLanes<Shake, 24>, LmsLanes<Shake, 32>, XmssLanes<Shake, 24>,
                         XmssLanes<Shake, 32>, XmssLanes<Shake, 64>, SlhDsaLanes<Shake, 16>,
                         SlhDsaLanes<Shake, 24>, SlhDsaLanes<Shake, 32>>(params);
    case HashFunction::kHaraka:  // These two need instructions that not every back end has.
    case HashFunction::kSwifft:
      break;
  }
  return decltype(Make<LmsLanes<Sha256, 32>>::Get()){};
}

}  // namespace keygrove
