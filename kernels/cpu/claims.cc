#include "kernels/cpu/claims.h"

#include <array>
#include <cstring>
#include <numeric>
#include <ranges>
#include <utility>

#include "kernels/core/backend.h"
#include "kernels/cpu/driver.h"

namespace keygrove {
namespace {

class TreeInputs {
 public:
  explicit TreeInputs(size_t count) : inputs_(count) {}

  // For each part, the model at that part's address.
  template <class Part>
  TreeInputs(const TreeSpec& model, absl::Span<const Part> parts) : inputs_(parts.size()) {
    FillTreeInput(model, inputs_.front());
    for (size_t i = parts.size(); i-- > 0;) {
      inputs_[i] = inputs_.front();
      MoveTreeInput(parts[i].address, inputs_[i]);
    }
  }
  ~TreeInputs() { Wipe(inputs_.data(), inputs_.size() * sizeof(TreeInput)); }

  TreeInput& operator[](size_t index) { return inputs_[index]; }

 private:
  std::vector<TreeInput> inputs_;
};

LeafIndex LeafOf(const SignedDigest& claim) { return claim.part->leaf; }
LeafIndex LeafOf(const auto& part) { return part.address.leaf; }

// Every chain of every part, from its digit on or up to it, in rising order of the digits. So
// chains of like length share the lanes, whichever signature they are from.
template <class Part>
std::vector<ChainTask> ChainsByDigit(const LeafParams& params, absl::Span<const Part> parts,
                                     TreeInputs& inputs, absl::Span<Node> values, bool up_to) {
  const ChainRules& rules = ChainRulesFor(params);
  Digits digits;
  digits.reserve(values.size());
  // A FORS leaf signs no digest, so its one digit is always the same.
  if (IsFors(params)) digits.resize(parts.size(), rules.DigitsToSign(params, {}).front());
  for (size_t i = digits.size(); i < parts.size(); ++i) {
    const Digits own = rules.DigitsToSign(params, parts[i].digest);
    digits.insert(digits.end(), own.begin(), own.end());
  }
  const int last = LastDigit(params);
  std::vector<uint32_t> places(last + 2);
  for (const uint8_t digit : digits) ++places[digit + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  std::vector<ChainTask> tasks(values.size());
  for (size_t i = 0, at = 0; i < parts.size(); ++i) {
    const LeafIndex leaf = LeafOf(parts[i]);
    for (uint32_t chain = 0; std::cmp_less(chain, params.chains); ++chain, ++at) {
      const int digit = digits[at];
      tasks[places[digit]++] = {&inputs[i],           leaf,       chain, up_to ? 0 : digit,
                                up_to ? digit : last, &values[at]};
    }
  }
  return tasks;
}

// `values` has each claim's one-time signature in turn.
template <class Claim>
std::vector<Node> ImpliedLeaves(const LaneKernel& kernel, const LeafParams& params,
                                absl::Span<const Claim> claims, TreeInputs& inputs,
                                std::vector<Node> values) {
  std::vector<ChainTask> tasks =
      ChainsByDigit(params, claims, inputs, absl::MakeSpan(values), /*up_to=*/false);
  while (!tasks.empty() && tasks.back().begin == tasks.back().end) tasks.pop_back();
  const size_t lanes = kernel.lanes;
  while (tasks.size() % lanes != 0) tasks.push_back(tasks.back());
  for (size_t first = 0; first < tasks.size(); first += lanes) kernel.finish_chains(&tasks[first]);
  std::vector<Node> nodes(claims.size());
  LaneFiller<NodeTask> leaves(kernel.lanes,
                              [&](const NodeTask* some) { kernel.leaves(params, some); });
  for (size_t i = 0; i < claims.size(); ++i) {
    leaves.Add({&inputs[i], LeafOf(claims[i]), &values[i * params.chains], &nodes[i]});
  }
  leaves.Flush();
  return nodes;
}

// From the claims' leaves. `sibling(claim, level)` points to a node of its path.
template <class Claim>
std::vector<Node> ClimbToRoots(const LaneKernel& kernel, const TreeParams& tree,
                               absl::Span<const Claim> claims, TreeInputs& inputs,
                               std::vector<Node> nodes, const auto& sibling) {
  std::vector<std::array<Node, 2>> children(claims.size());
  for (uint32_t level = 0; std::cmp_less(level, tree.height); ++level) {
    LaneFiller<NodeTask> parents(kernel.lanes,
                                 [&](const NodeTask* tasks) { kernel.parents(level + 1, tasks); });
    for (size_t i = 0; i < claims.size(); ++i) {
      const uint32_t index = LeafOf(claims[i]) >> level;
      CopyValue(nodes[i].bytes, tree.leaf.n, children[i][index % 2].bytes);
      CopyValue(sibling(claims[i], level), tree.leaf.n, children[i][1 - index % 2].bytes);
      parents.Add({&inputs[i], index / 2, children[i].data(), &nodes[i]});
    }
    parents.Flush();
  }
  return nodes;
}

}  // namespace

std::vector<Node> ImpliedRootsInLanes(const LaneKernel& kernel, const TreeSpec& model,
                                      absl::Span<const SignedPart> claims) {
  const LeafParams& params = model.params.leaf;
  const int n = params.n;
  const size_t chains = params.chains;
  TreeInputs inputs(model, claims);
  std::vector<Node> values(claims.size() * chains);
  for (size_t i = 0; i < claims.size(); ++i) {
    for (size_t chain = 0; chain < chains; ++chain) {
      CopyValue(&claims[i].bytes[chain * n], n, values[i * chains + chain].bytes);
    }
  }
  return ClimbToRoots(
      kernel, model.params, claims, inputs,
      ImpliedLeaves(kernel, params, claims, inputs, std::move(values)),
      [&](const SignedPart& claim, uint32_t level) { return &claim.bytes[(chains + level) * n]; });
}

std::vector<LeafAndRoot> ImpliedNodesInLanes(const LaneKernel& kernel,
                                             absl::Span<const SignedDigest> claims) {
  const TreeParams& tree = claims.front().part->tree.params;
  TreeInputs inputs(claims.size());
  std::vector<Node> values;
  values.reserve(claims.size() * tree.leaf.chains);
  for (size_t i = 0; i < claims.size(); ++i) {
    FillTreeInput(claims[i].part->tree, inputs[i]);
    values.insert(values.end(), claims[i].part->values.begin(), claims[i].part->values.end());
  }
  const std::vector<Node> leaves =
      ImpliedLeaves(kernel, tree.leaf, claims, inputs, std::move(values));
  const std::vector<Node> roots = ClimbToRoots(
      kernel, tree, claims, inputs, leaves,
      [](const SignedDigest& claim, uint32_t level) { return claim.part->path[level].bytes; });
  std::vector<LeafAndRoot> nodes(claims.size());
  for (size_t i = 0; i < claims.size(); ++i) nodes[i] = {leaves[i], roots[i]};
  return nodes;
}

void SignPartsInLanes(const LaneKernel& kernel, const TreeSpec& model,
                      absl::Span<const PartToSign> parts) {
  const LeafParams& params = model.params.leaf;
  const size_t chains = params.chains;
  TreeInputs inputs(model, parts);
  std::vector<Node> values(parts.size() * chains);
  const std::vector<ChainTask> tasks =
      ChainsByDigit(params, parts, inputs, absl::MakeSpan(values), /*up_to=*/true);
  LaneFiller<ChainTask> start(kernel.lanes,
                              [&](const ChainTask* lanes) { kernel.start_chains(params, lanes); });
  for (const ChainTask& task : tasks | std::views::reverse) start.Add(task);
  start.Flush();
  WipeKernelStack(kernel.frame_bytes);
  for (size_t i = 0; i < parts.size(); ++i) {
    for (size_t chain = 0; chain < chains; ++chain) {
      CopyValue(values[i * chains + chain].bytes, params.n, parts[i].values + chain * params.n);
    }
  }
}

std::vector<Node> LeavesOfTreesInLanes(const LaneKernel& kernel,
                                       absl::Span<const TreeLeaf> leaves) {
  const LeafParams& params = leaves.front().tree->params.leaf;
  TreeInputs inputs(leaves.size());
  std::vector<Node> nodes(leaves.size());
  LaneFiller<NodeTask> filler(kernel.lanes,
                              [&](const NodeTask* tasks) { kernel.leaves(params, tasks); });
  for (size_t i = 0; i < leaves.size(); ++i) {
    FillTreeInput(*leaves[i].tree, inputs[i]);
    filler.Add({&inputs[i], leaves[i].index, nullptr, &nodes[i]});
  }
  filler.Flush();
  WipeKernelStack(kernel.frame_bytes);
  return nodes;
}

}  // namespace keygrove
