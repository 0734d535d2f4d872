// Turns an algorithm from algorithms.h into a LaneKernel.
#pragma once

#include <cstdint>

#include "kernels/inline.h"
#include "kernels/lane_bytes.h"
#include "kernels/lane_kernel.h"
#include "schemes/tree.h"

#define KG_WIPE_REGISTERS [[gnu::zero_call_used_regs("all")]]

namespace keygrove {

template <class Algorithm>
class MakeLaneKernel {
 public:
  static LaneKernel Get() { return {Lanes::kLanes, &Leaves, &Parents}; }

 private:
  using Lanes = typename Algorithm::Lanes;
  using Value = typename Algorithm::Value;
  static_assert(Lanes::kLanes <= kMaxLanes);

  // Out of line, so that the chain loop has all the registers to itself.
  KG_OUT_OF_LINE static Value ChainEnd(const Algorithm& algorithm, const LeafParams& params,
                                       const typename Lanes::Word& leaf, int chain) {
    return algorithm.ChainEnd(params, leaf, chain);
  }

  KG_WIPE_REGISTERS static void Leaves(const LeafParams& params, const NodeTask* tasks) {
    const Algorithm algorithm([&](int lane) { return tasks[lane].tree; });
    const auto index = [&](int lane) { return tasks[lane].index; };
    const auto leaf = Gather<Lanes>(index);
    algorithm
        .Leaf(params, index, [&](int chain) { return ChainEnd(algorithm, params, leaf, chain); })
        .Store([&](int lane) { return tasks[lane].result->bytes; });
  }

  KG_WIPE_REGISTERS static void Parents(uint32_t level, const NodeTask* tasks) {
    const Algorithm algorithm([&](int lane) { return tasks[lane].tree; });
    const auto left = Value::Load([&](int lane) { return tasks[lane].children[0].bytes; });
    const auto right = Value::Load([&](int lane) { return tasks[lane].children[1].bytes; });
    algorithm.Parent(
                 level, [&](int lane) { return tasks[lane].index; }, left, right)
        .Store([&](int lane) { return tasks[lane].result->bytes; });
  }
};

}  // namespace keygrove
