#include "kernels/cpu/hasher.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "kernels/core/backend.h"
#include "kernels/cpu/claims.h"
#include "kernels/cpu/gmss.h"
#include "kernels/cpu/k2sn.h"

namespace keygrove {
namespace {

// The lanes for one tree.
class TreeLanes {
 public:
  TreeLanes(const LaneKernel& kernel, const TreeSpec& tree)
      : kernel_(kernel), tree_(tree), params_(tree.params.leaf) {
    FillTreeInput(tree, input_.value);
  }

  std::vector<Node> SignDigest(LeafIndex leaf, const Node& digest) {
    const Digits digits = ChainRulesFor(params_).DigitsToSign(params_, digest);
    std::vector<Node> values(digits.size());
    Start({leaf}, digits, absl::MakeSpan(values));
    return values;
  }

  // Overwrites `values`.
  Node ImpliedLeaf(LeafIndex leaf, const Node& digest, absl::Span<Node> values) {
    Finish(leaf, ChainRulesFor(params_).DigitsToSign(params_, digest), values);
    return Compress({leaf}, values).front();
  }

  // Chains of like length share the lanes, so that few lanes idle.
  void Start(absl::Span<const LeafIndex> leaves, const Digits& ends, absl::Span<Node> values) {
    LaneFiller<ChainTask> filler(
        kernel_.lanes, [&](const ChainTask* tasks) { kernel_.start_chains(params_, tasks); });
    for (const uint32_t chain : InRisingOrder(ends) | std::views::reverse) {
      for (size_t i = 0; i < leaves.size(); ++i) {
        filler.Add(
            {&input_.value, leaves[i], chain, 0, ends[chain], &values[i * ends.size() + chain]});
      }
    }
    filler.Flush();
    WipeKernelStack(kernel_.frame_bytes);
  }

  void Finish(LeafIndex leaf, const Digits& begins, absl::Span<Node> values) {
    LaneFiller<ChainTask> filler(kernel_.lanes, kernel_.finish_chains);
    const int end = LastDigit(params_);
    for (const uint32_t chain : InRisingOrder(begins)) {
      if (std::cmp_less(begins[chain], end)) {
        filler.Add({&input_.value, leaf, chain, begins[chain], end, &values[chain]});
      }
    }
    filler.Flush();
  }

  // Enough leaves to fill the lanes get one each, which also shares the hash of their chain ends.
  std::vector<Node> Leaves(absl::Span<const LeafIndex> leaves) {
    const size_t in_lanes = leaves.size() - leaves.size() % kernel_.lanes;
    std::vector<Node> nodes(in_lanes);
    if (in_lanes > 0) {
      LaneFiller<NodeTask> filler(kernel_.lanes,
                                  [&](const NodeTask* tasks) { kernel_.leaves(params_, tasks); });
      for (size_t i = 0; i < in_lanes; ++i)
        filler.Add({&input_.value, leaves[i], nullptr, &nodes[i]});
      WipeKernelStack(kernel_.frame_bytes);
    }
    if (const auto rest = leaves.subspan(in_lanes); !rest.empty()) {
      std::vector<Node> ends(rest.size() * params_.chains);
      Start(rest, Digits(params_.chains, LastDigit(params_)), absl::MakeSpan(ends));
      std::ranges::copy(Compress(rest, absl::MakeSpan(ends)), std::back_inserter(nodes));
    }
    return nodes;
  }

  // Overwrites `ends`, which holds each leaf's chain ends in turn.
  std::vector<Node> Compress(absl::Span<const LeafIndex> leaves, absl::Span<Node> ends) {
    const size_t chains = params_.chains;
    if (kernel_.l_tree_parents != nullptr) ReduceLTrees(leaves, ends);
    std::vector<Node> nodes(leaves.size());
    for (size_t i = 0; i < leaves.size(); ++i) {
      // LMS and SLH-DSA have one long hash here, which lanes cannot share.
      nodes[i] = kernel_.l_tree_parents != nullptr
                     ? ends[i * chains]
                     : ChainRulesFor(params_).LeafFromChainEnds(tree_, leaves[i],
                                                                ends.subspan(i * chains, chains));
    }
    return nodes;
  }

 private:
  // A counting sort of the chains' numbers.
  std::vector<uint32_t> InRisingOrder(const Digits& digits) const {
    std::vector<uint32_t> places(LastDigit(params_) + 2);
    for (const uint8_t digit : digits) ++places[digit + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    std::vector<uint32_t> order(digits.size());
    for (uint32_t chain = 0; chain < digits.size(); ++chain) order[places[digits[chain]]++] = chain;
    return order;
  }

  // RFC 8391, algorithm 8, in place: a kernel reads all its lanes before it writes any.
  void ReduceLTrees(absl::Span<const LeafIndex> leaves, absl::Span<Node> ends) {
    uint32_t level = 0;
    LaneFiller<NodeTask> filler(
        kernel_.lanes, [&](const NodeTask* tasks) { kernel_.l_tree_parents(level, tasks); });
    for (uint32_t width = params_.chains; width > 1; width = (width + 1) / 2) {
      ++level;
      for (size_t i = 0; i < leaves.size(); ++i) {
        Node* row = &ends[i * params_.chains];
        for (uint32_t at = 0; at < width / 2; ++at) {
          filler.Add({&input_.value, at, &row[2 * at], &row[at], leaves[i]});
        }
      }
      filler.Flush();
      for (size_t i = 0; i < leaves.size() && width % 2 == 1; ++i) {
        ends[i * params_.chains + width / 2] = ends[i * params_.chains + width - 1];
      }
    }
  }

  const LaneKernel kernel_;
  const TreeSpec& tree_;
  const LeafParams& params_;
  Wiped<TreeInput> input_;
};

class LaneHasher final : public Hasher {
 public:
  explicit LaneHasher(SelectKernel select) : select_(select) {}

  std::vector<Node> Leaves(const TreeSpec& tree,
                           absl::Span<const LeafIndex> leaves) const override {
    if (leaves.empty()) return {};
    const LaneKernel kernel = KernelFor(tree.params.leaf);
    if (HasSeedPerLeaf(tree.params.leaf)) return GmssLeaves(kernel, tree, leaves);
    if (kernel.swiffts == nullptr) return TreeLanes(kernel, tree).Leaves(leaves);
    std::vector<Node> nodes = K2snTreeOnLanes(kernel, tree).Leaves(leaves);
    WipeKernelStack(kernel.frame_bytes);
    return nodes;
  }

  std::vector<Node> SignDigest(const TreeSpec& tree, LeafIndex leaf,
                               const Node& digest) const override {
    const LaneKernel kernel = KernelFor(tree.params.leaf);
    if (HasFlatSeeds(tree.params.leaf)) return TreeLanes(kernel, tree).SignDigest(leaf, digest);
    if (kernel.swiffts == nullptr) return GmssSignDigest(kernel, tree, leaf, digest);
    std::vector<Node> values = K2snTreeOnLanes(kernel, tree).Sign(leaf, digest);
    WipeKernelStack(kernel.frame_bytes);
    return values;
  }

  Node ImpliedLeaf(const TreeSpec& tree, LeafIndex leaf, const Node& digest,
                   std::vector<Node> values) const override {
    const LeafParams& params = tree.params.leaf;
    const LaneKernel kernel = KernelFor(params);
    if (HasFlatSeeds(params)) {
      return TreeLanes(kernel, tree).ImpliedLeaf(leaf, digest, absl::MakeSpan(values));
    }
    if (kernel.swiffts == nullptr)
      return GmssImpliedLeaf(kernel, params, digest, std::move(values));
    return K2snTreeOnLanes(kernel, tree).ImpliedLeaf(leaf, values);
  }

  void DigitSums(const LeafParams& params, const UncountedHash& hash, uint64_t first,
                 std::array<uint32_t, kCountersInRun>& sums) const override {
    const LaneKernel kernel = KernelFor(params);
    CHECK(kernel.digit_sums != nullptr) << NoKernel().message();
    kernel.digit_sums(hash.BlocksFrom(first), sums.data());
  }

  uint32_t BestTrial(const LeafParams& params, ByteView input, uint32_t trials) const override {
    const LaneKernel kernel = KernelFor(params);
    CHECK(kernel.trials != nullptr) << NoKernel().message();
    std::array<Node, kMaxLanes> digests;
    std::pair<int, uint64_t> best = {INT_MAX, 0};
    for (uint64_t first = 0; first < trials; first += kernel.lanes) {
      kernel.trials(input.data(), input.size(), first, digests.data());
      for (int lane = 0; lane < kernel.lanes && first + lane < trials; ++lane) {
        best = std::min(best, {XmssVerifierSteps(digests[lane], params.n), first + lane});
      }
    }
    return best.second;
  }

  std::vector<Node> ImpliedRoots(const TreeSpec& model,
                                 absl::Span<const SignedPart> claims) const override {
    // With fewer, one plain hash for each beats a vector of mostly idle lanes.
    constexpr size_t kFewestInLanes = 3;
    if (claims.size() < kFewestInLanes) return Hasher::ImpliedRoots(model, claims);
    return ImpliedRootsInLanes(KernelFor(model.params.leaf), model, claims);
  }

  void SignParts(const TreeSpec& model, absl::Span<const PartToSign> parts) const override {
    if (!parts.empty()) SignPartsInLanes(KernelFor(model.params.leaf), model, parts);
  }

  // For what would leave over a quarter of the lanes idle, a lane is a chain.
  std::vector<Node> LeavesOfTrees(absl::Span<const TreeLeaf> leaves) const override {
    if (leaves.empty() || !HasFlatSeeds(leaves.front().tree->params.leaf)) {
      return Hasher::LeavesOfTrees(leaves);
    }
    const LaneKernel kernel = KernelFor(leaves.front().tree->params.leaf);
    const size_t lanes = kernel.lanes;
    const auto in_lanes = leaves.subspan(0, (leaves.size() + lanes / 4) / lanes * lanes);
    std::vector<Node> nodes;
    if (!in_lanes.empty()) nodes = LeavesOfTreesInLanes(kernel, in_lanes);
    std::ranges::copy(Hasher::LeavesOfTrees(leaves.subspan(in_lanes.size())),
                      std::back_inserter(nodes));
    return nodes;
  }

 private:
  LaneKernel KernelFor(const LeafParams& params) const {
    LaneKernel kernel = select_(params);
    if (kernel.lanes == 0) kernel = InstructionSets().front().select(params);
    CHECK_GT(kernel.lanes, 0) << NoKernel().message();
    return kernel;
  }

  SelectKernel select_;
};

LaneKernel WidestKernel(const LeafParams& params) {
  for (const InstructionSet& set : InstructionSets() | std::views::reverse) {
    const LaneKernel kernel = set.supported ? set.select(params) : LaneKernel();
    if (kernel.lanes > 0) return kernel;
  }
  return {};
}

}  // namespace

const Hasher& FastHasher() {
  static const auto* const kHasher = new LaneHasher(&WidestKernel);
  return *kHasher;
}

std::unique_ptr<Hasher> MakeLaneHasher(SelectKernel select) {
  return std::make_unique<LaneHasher>(select);
}

}  // namespace keygrove
