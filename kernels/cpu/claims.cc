#include "kernels/cpu/claims.h"

#include <array>
#include <utility>

#include "kernels/core/backend.h"
#include "kernels/cpu/driver.h"

namespace keygrove {
namespace {

struct Climber {
  TreeInput input;  // A verifier's tree has no secret.
  std::vector<Node> values;
  std::array<Node, 2> children;
};

// Chains that begin at the same step share the lanes, whichever signature they are from.
void FinishAllChains(const LaneKernel& kernel, absl::Span<const SignedPart> claims,
                     absl::Span<Climber> climbers) {
  const LeafParams& params = claims.front().part->tree.params.leaf;
  const int end = LastDigit(params);
  std::vector<std::vector<ChainTask>> by_begin(end + 1);
  for (size_t i = 0; i < claims.size(); ++i) {
    const Digits digits = ChainRulesFor(params).DigitsToSign(params, claims[i].digest);
    for (uint32_t chain = 0; chain < digits.size(); ++chain) {
      by_begin[digits[chain]].push_back({&climbers[i].input, claims[i].part->leaf, chain,
                                         digits[chain], end, &climbers[i].values[chain]});
    }
  }
  by_begin.pop_back();
  LaneFiller<ChainTask> filler(kernel.lanes, kernel.finish_chains);
  for (const std::vector<ChainTask>& tasks : by_begin) {
    for (const ChainTask& task : tasks) filler.Add(task);
  }
  filler.Flush();
}

}  // namespace

std::vector<Node> ImpliedRootsInLanes(const LaneKernel& kernel,
                                      absl::Span<const SignedPart> claims) {
  const TreeParams& params = claims.front().part->tree.params;
  std::vector<Climber> climbers(claims.size());
  for (size_t i = 0; i < claims.size(); ++i) {
    FillTreeInput(claims[i].part->tree, climbers[i].input);
    climbers[i].values = claims[i].part->values;
  }
  FinishAllChains(kernel, claims, absl::MakeSpan(climbers));

  std::vector<Node> nodes(claims.size());
  LaneFiller<NodeTask> leaves(kernel.lanes,
                              [&](const NodeTask* tasks) { kernel.leaves(params.leaf, tasks); });
  for (size_t i = 0; i < claims.size(); ++i) {
    leaves.Add({&climbers[i].input, claims[i].part->leaf, climbers[i].values.data(), &nodes[i]});
  }
  leaves.Flush();

  for (uint32_t level = 0; std::cmp_less(level, params.height); ++level) {
    LaneFiller<NodeTask> parents(kernel.lanes,
                                 [&](const NodeTask* tasks) { kernel.parents(level + 1, tasks); });
    for (size_t i = 0; i < claims.size(); ++i) {
      const uint32_t index = claims[i].part->leaf >> level;
      climbers[i].children[index % 2] = nodes[i];
      climbers[i].children[1 - index % 2] = claims[i].part->path[level];
      parents.Add({&climbers[i].input, index / 2, climbers[i].children.data(), &nodes[i]});
    }
    parents.Flush();
  }
  return nodes;
}

}  // namespace keygrove
