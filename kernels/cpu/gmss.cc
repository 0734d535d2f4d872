#include "kernels/cpu/gmss.h"

#include <algorithm>
#include <array>

#include "kernels/cpu/driver.h"
#include "schemes/gmss/generator.h"
#include "schemes/gmss/rules.h"

namespace keygrove {
namespace {

// The chains have no addresses, so any walk is the end of one.
void WalkBareChains(const LaneKernel& kernel, const std::vector<int>& steps,
                    absl::Span<Node> values) {
  const TreeInput no_tree;
  std::vector<ChainTask> tasks;
  for (size_t i = 0; i < values.size(); ++i) {
    if (steps[i] > 0) tasks.push_back({&no_tree, 0, 0, -steps[i], 0, &values[i]});
  }
  std::ranges::sort(tasks, {}, &ChainTask::begin);
  LaneFiller<ChainTask> filler(kernel.lanes, kernel.finish_chains);
  for (const ChainTask& task : tasks) filler.Add(task);
  filler.Flush();
}

}  // namespace

void GmssLeavesFromSeeds(const LaneKernel& kernel, const LeafParams& params, ByteView seeds,
                         absl::Span<Node> leaves) {
  Wiped<std::array<TreeInput, kMaxLanes>> inputs;
  LaneFiller<NodeTask> filler(kernel.lanes,
                              [&](const NodeTask* tasks) { kernel.leaves(params, tasks); });
  for (size_t i = 0; i < leaves.size(); ++i) {
    TreeInput& input = inputs.value[i % kernel.lanes];
    std::ranges::copy(seeds.subspan(i * kGmssHashSize, kGmssHashSize), input.secret_seed);
    filler.Add({&input, 0, nullptr, &leaves[i]});
  }
  filler.Flush();
}

// Enough leaves to fill the lanes get one each. The rest spread their chains over them.
std::vector<Node> GmssLeaves(const LaneKernel& kernel, const TreeSpec& tree,
                             absl::Span<const LeafIndex> leaves) {
  const LeafParams& params = tree.params.leaf;
  std::vector<Node> nodes(leaves.size() - leaves.size() % kernel.lanes);
  SecretBytes seeds;
  for (const LeafIndex leaf : leaves.first(nodes.size())) {
    seeds = JoinSecret({seeds.Reveal(), LeafSeeds(tree.secret_seed.Reveal(), leaf, 1).Reveal()});
  }
  GmssLeavesFromSeeds(kernel, params, seeds.Reveal(), absl::MakeSpan(nodes));
  for (const LeafIndex leaf : leaves.subspan(nodes.size())) {
    std::vector<Node> values = GmssChainSecrets(tree, leaf);
    WalkBareChains(kernel, std::vector(values.size(), LastDigit(params)), absl::MakeSpan(values));
    nodes.push_back(GmssLeafFromChainEnds(values));
  }
  WipeKernelStack(kernel.frame_bytes);
  return nodes;
}

std::vector<Node> GmssSignDigest(const LaneKernel& kernel, const TreeSpec& tree, LeafIndex leaf,
                                 const Node& digest) {
  std::vector<Node> values = GmssChainSecrets(tree, leaf);
  WalkBareChains(kernel, GmssDigits(tree.params.leaf, digest), absl::MakeSpan(values));
  WipeKernelStack(kernel.frame_bytes);
  return values;
}

Node GmssImpliedLeaf(const LaneKernel& kernel, const LeafParams& params, const Node& digest,
                     std::vector<Node> values) {
  std::vector<int> steps = GmssDigits(params, digest);
  for (int& count : steps) count = LastDigit(params) - count;
  WalkBareChains(kernel, steps, absl::MakeSpan(values));
  return GmssLeafFromChainEnds(values);
}

}  // namespace keygrove
