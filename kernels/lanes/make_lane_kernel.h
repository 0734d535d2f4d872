// Turns an algorithm from algorithms.h into a LaneKernel.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/hash/digit_sums.h"
#include "kernels/hash/inline.h"
#include "kernels/hash/lane_bytes.h"
#include "kernels/lanes/lane_kernel.h"
#include "kernels/lanes/packed_chains.h"
#include "schemes/core/tree.h"

namespace keygrove {

template <class Algorithm>
class MakeLaneKernel {
 public:
  static LaneKernel Get() {
    LaneKernel kernel = {Lanes::kLanes, nullptr, &Parents, nullptr, &FinishChains};
    if constexpr (requires { Algorithm::kHasSeedPerLeaf; }) {
      kernel.leaves = &WholeLeaves;
    } else {
      kernel.leaves = &Leaves;
      kernel.start_chains = &StartChains;
    }
    if constexpr (requires { requires Algorithm::kHasCounters; }) kernel.digit_sums = &DigitSums;
    if constexpr (requires { &Algorithm::LTreeParent; }) {
      kernel.l_tree_parents = &LTreeParents;
      kernel.trials = &Trials;
    }
    if constexpr (kWalksAbreast) kernel.leaves_abreast = &LeavesAbreast;
    if constexpr (requires { Algorithm::kHasFors; }) kernel.fors_subtrees = &ForsSubtrees;
    // Kernels of more lanes serve no signer, and the SHA extensions have too few to lose many.
    if constexpr (Lanes::kLanes <= 16 && std::is_integral_v<typename Lanes::Scalar> &&
                  requires { Algorithm::kStepDerivesSecrets; }) {
      kernel.finish_packed = &PackedChains<Algorithm>::Finish;
      if constexpr (Algorithm::kStepDerivesSecrets)
        kernel.start_packed = &PackedChains<Algorithm>::Start;
    }
    return kernel;
  }

 private:
  using Lanes = typename Algorithm::Lanes;
  using Word = typename Lanes::Word;
  using Value = typename Algorithm::Value;
  static_assert(Lanes::kLanes <= kMaxLanes);
  static constexpr bool kWalksAbreast = requires { requires Algorithm::kWalksAbreast; };

  static constexpr bool kHasOwnRuns = requires { requires Algorithm::kHasOwnRuns; };
  static constexpr bool kWalksInRuns = kHasOwnRuns || requires { &Algorithm::LeafMidstate; };
  static constexpr int kChainsInRun = 16;  // A power of two.

  // Out of line, so that the chain loop exists once and has all the registers to itself.
  KG_OUT_OF_LINE static Value Walk(const Algorithm& algorithm, const Word& leaf, const Word& chain,
                                   const Value& value, int from, int to)
    requires(!kWalksInRuns)
  {
    return algorithm.Walk(leaf, chain, value, from, to);
  }

  KG_INLINE static Value Walk(const Algorithm& algorithm, const Word& leaf, const Word& chain,
                              Value value, int from, int to)
    requires kWalksInRuns
  {
    WalkRun(algorithm, leaf, chain, &value, 1, from, to);
    return value;
  }

  // Walks values[i] along chain `chain | i`. Short chains gain from sharing their first rounds.
  KG_OUT_OF_LINE static void WalkRun(const Algorithm& __restrict algorithm,
                                     const Word& __restrict leaf, const Word& __restrict chain,
                                     Value* __restrict values, int count, int from, int to) {
    if constexpr (kHasOwnRuns) {
      algorithm.WalkRun(leaf, chain, values, count, from, to);
    } else {
      const auto midstate = algorithm.LeafMidstate(leaf);
      KG_ROLLED
      for (int i = 0; i < count; ++i) {
        values[i] = algorithm.Walk(midstate, leaf, chain | Lanes::Splat(i), values[i], from, to);
      }
    }
  }

  KG_OUT_OF_LINE static Value WalkAbreast(const Algorithm& algorithm, const Word& leaf,
                                          const Word& chain, const Value& value) {
    return algorithm.WalkAbreast(leaf, chain, value);
  }

  static void Leaves(const LeafParams& params, const NodeTask* tasks) {
    LeavesIn(params, tasks, /*abreast=*/false);
  }
  static void LeavesAbreast(const LeafParams& params, const NodeTask* tasks) {
    LeavesIn(params, tasks, /*abreast=*/true);
  }

  KG_WIPE_REGISTERS KG_OUT_OF_LINE static void LeavesIn(const LeafParams& params,
                                                        const NodeTask* tasks, bool abreast) {
    const Algorithm algorithm([&](int lane) { return tasks[lane].tree; });
    const auto index = [&](int lane) { return tasks[lane].index; };
    const Word leaf = Gather<Lanes>(index);
    const int steps = (1 << params.log_w) - 1;
    Value run[kWalksInRuns ? kChainsInRun : 1];
    const auto chain_end = [&](int number) {
      if (tasks[0].children != nullptr) return LoadChild(tasks, number);
      const Word chain = Lanes::Splat(number);
      if constexpr (kWalksInRuns) {
        if (number % kChainsInRun == 0) {
          int count = 0;
          KG_ROLLED
          for (; count < kChainsInRun && number + count < params.chains; ++count) {
            run[count] = algorithm.ChainStart(params, leaf, Lanes::Splat(number + count));
          }
          WalkRun(algorithm, leaf, chain, run, count, Algorithm::kFirstStep, steps);
        }
        return run[number % kChainsInRun];
      } else {
        const Value start = algorithm.ChainStart(params, leaf, chain);
        if constexpr (kWalksAbreast) {
          if (abreast) return WalkAbreast(algorithm, leaf, chain, start);
        }
        return Walk(algorithm, leaf, chain, start, Algorithm::kFirstStep, steps);
      }
    };
    StoreResults(algorithm.Leaf(params, index, chain_end), tasks);
  }

  KG_WIPE_REGISTERS static void WholeLeaves(const LeafParams& params, const NodeTask* tasks) {
    const Algorithm algorithm([&](int lane) { return tasks[lane].tree; });
    const auto walk = [&](const Value& value, int steps) {
      return Walk(algorithm, Word{}, Word{}, value, 0, steps);
    };
    StoreResults(algorithm.WholeLeaf(params, walk), tasks);
  }

  // Leaf after leaf: a node waits on the stack for its right sibling.
  KG_WIPE_REGISTERS static void ForsSubtrees(const NodeTask* tasks) {
    const Algorithm algorithm([&](int lane) { return tasks[lane].tree; });
    const Word chain = Lanes::Splat(0);
    const Word first =
        Gather<Lanes>([&](int lane) { return tasks[lane].index << kForsSubtreeLevel; });
    Value waiting[kForsSubtreeLevel + 1];
    KG_ROLLED
    for (uint32_t at = 0; at < 1U << kForsSubtreeLevel; ++at) {
      const Word leaf = first | Lanes::Splat(at);
      Value node = Walk(algorithm, leaf, chain, algorithm.ChainStart({}, leaf, chain),
                        Algorithm::kFirstStep, 1);
      uint32_t level = 0;
      KG_ROLLED
      for (; (at >> level) % 2 == 1; ++level) {
        const auto index = [&](int lane) {
          return (tasks[lane].index << kForsSubtreeLevel | at) >> (level + 1);
        };
        node = algorithm.Parent(level + 1, index, waiting[level], node);
      }
      waiting[level] = node;
    }
    StoreResults(waiting[kForsSubtreeLevel], tasks);
  }

  KG_WIPE_REGISTERS static void Parents(uint32_t level, const NodeTask* tasks) {
    const Algorithm algorithm([&](int lane) { return tasks[lane].tree; });
    const auto index = [&](int lane) { return tasks[lane].index; };
    StoreResults(algorithm.Parent(level, index, LoadChild(tasks, 0), LoadChild(tasks, 1)), tasks);
  }

  KG_WIPE_REGISTERS static void LTreeParents(uint32_t level, const NodeTask* tasks) {
    const Algorithm algorithm([&](int lane) { return tasks[lane].tree; });
    const Word leaf = Gather<Lanes>([&](int lane) { return tasks[lane].leaf; });
    const Word index = Gather<Lanes>([&](int lane) { return tasks[lane].index; });
    StoreResults(
        algorithm.LTreeParent(leaf, level, index, LoadChild(tasks, 0), LoadChild(tasks, 1)), tasks);
  }

  // All lanes take the same step together, and each gives up its value at its own end.
  KG_WIPE_REGISTERS static void StartChains(const LeafParams& params, const ChainTask* tasks) {
    const Algorithm algorithm([&](int lane) { return tasks[lane].tree; });
    const Word leaf = Gather<Lanes>([&](int lane) { return tasks[lane].leaf; });
    const Word chain = Gather<Lanes>([&](int lane) { return tasks[lane].chain; });
    Value value = algorithm.ChainStart(params, leaf, chain);
    int step = Algorithm::kFirstStep;
    for (int running = Lanes::kLanes; running > 0;) {
      const int stop = tasks[running - 1].end;
      value = Walk(algorithm, leaf, chain, value, step, stop);
      step = stop;
      const int last = running;
      while (running > 0 && tasks[running - 1].end == stop) --running;
      value.StoreLanes(running, last, [&](int lane) { return tasks[lane].value->bytes; });
    }
  }

  // Likewise, but each lane joins at its own beginning. A GMSS signer takes this way from secrets.
  KG_WIPE_REGISTERS static void FinishChains(const ChainTask* tasks) {
    const Algorithm algorithm([&](int lane) { return tasks[lane].tree; });
    const Word leaf = Gather<Lanes>([&](int lane) { return tasks[lane].leaf; });
    const Word chain = Gather<Lanes>([&](int lane) { return tasks[lane].chain; });
    const auto bytes = [&](int lane) { return tasks[lane].value->bytes; };
    Value value;
    for (int running = 0; running < Lanes::kLanes;) {
      const int first = running;
      const int step = tasks[first].begin;
      while (running < Lanes::kLanes && tasks[running].begin == step) ++running;
      value.LoadLanes(first, running, bytes);
      value = Walk(algorithm, leaf, chain, value, step,
                   running < Lanes::kLanes ? tasks[running].begin : tasks[0].end);
    }
    value.Store(bytes);
  }

  static void Trials(const uint8_t* input, uint32_t size, uint32_t first, Node* digests) {
    Algorithm::TrialDigest(input, size, Gather<Lanes>([&](int lane) { return first + lane; }))
        .Store([&](int lane) { return digests[lane].bytes; });
  }

  static void DigitSums(const CounterBlocks& in, uint32_t* sums) {
    using Hash = typename Algorithm::Hash;
    static_assert(kCountersInRun == 256);
    constexpr int kHalf = Hash::kBlockBytes / 2;
    if (in.last_byte % Hash::kBlockBytes >= kHalf) {
      SumDigitsFor<Hash, kHalf>(in.chaining, in.bytes, in.blocks, in.last_byte, sums);
    } else {
      SumDigitsFor<Hash, 0>(in.chaining, in.bytes, in.blocks, in.last_byte, sums);
    }
  }

  KG_INLINE static Value LoadChild(const NodeTask* tasks, int side) {
    return Value::Load([&](int lane) { return tasks[lane].children[side].bytes; });
  }
  KG_INLINE static void StoreResults(const Value& value, const NodeTask* tasks) {
    value.Store([&](int lane) { return tasks[lane].result->bytes; });
  }
};

}  // namespace keygrove
