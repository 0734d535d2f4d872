#include "kernels/cpu/hasher.h"

#include <algorithm>
#include <bit>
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
    if (kernel_.start_packed == nullptr) {
      Start({leaf}, digits, absl::MakeSpan(values));
      return values;
    }
    std::vector<uint32_t> order = InRisingOrder(digits);
    std::ranges::reverse(order);
    kernel_.start_packed(
        ChainsOf(leaf, order, digits, reinterpret_cast<uint8_t*>(values.data()), sizeof(Node)));
    WipeKernelStack(kernel_.frame_bytes);
    return values;
  }

  Node ImpliedLeaf(LeafIndex leaf, const Node& digest, absl::Span<const Node> values) {
    const ChainRules& rules = ChainRulesFor(params_);
    const Digits digits = rules.DigitsToSign(params_, digest);
    const int end = LastDigit(params_);
    std::vector<uint32_t> order = InRisingOrder(digits);
    order.resize(order.size() - std::ranges::count(digits, end));
    if (kernel_.finish_packed != nullptr && !IsFors(params_)) {
      Bytes ends = JoinNodes(values, params_.n);
      kernel_.finish_packed(ChainsOf(leaf, order, digits, ends.data(), params_.n));
      return rules.LeafFromJoinedEnds(tree_, leaf, ends);
    }
    std::vector<Node> ends(values.begin(), values.end());
    LaneFiller<ChainTask> filler(kernel_.lanes, kernel_.finish_chains);
    for (const uint32_t chain : order) {
      filler.Add({&input_.value, leaf, chain, digits[chain], end, &ends[chain]});
    }
    filler.Flush();
    return Compress({leaf}, absl::MakeSpan(ends)).front();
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
  LeafChains ChainsOf(LeafIndex leaf, const std::vector<uint32_t>& order, const Digits& digits,
                      uint8_t* values, size_t stride) const {
    return {&input_.value, leaf,   order.data(), static_cast<int>(order.size()),
            digits.data(), values, stride,       LastDigit(params_)};
  }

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

// With fewer claims, one plain hash for each beats a vector of mostly idle lanes.
constexpr size_t kFewestInLanes = 3;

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

  uint32_t LeavesAtOnce(const LeafParams& params) const override {
    return HasFlatSeeds(params) ? std::bit_floor<uint32_t>(KernelFor(params).lanes) : 1;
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
                   absl::Span<const Node> values) const override {
    const LeafParams& params = tree.params.leaf;
    const LaneKernel kernel = KernelFor(params);
    if (HasFlatSeeds(params)) {
      return TreeLanes(kernel, tree).ImpliedLeaf(leaf, digest, values);
    }
    if (kernel.swiffts == nullptr) {
      return GmssImpliedLeaf(kernel, params, digest, {values.begin(), values.end()});
    }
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
    if (claims.size() < kFewestInLanes) return Hasher::ImpliedRoots(model, claims);
    return ImpliedRootsInLanes(KernelFor(model.params.leaf), model, claims);
  }

  // Neighbours of one kind share the lanes.
  std::vector<LeafAndRoot> ImpliedNodes(absl::Span<const SignedDigest> claims) const override {
    std::vector<LeafAndRoot> nodes;
    while (!claims.empty()) {
      const TreeParams& kind = claims.front().part->tree.params;
      const auto is_alike = [&](const SignedDigest& each) {
        return each.part->tree.params == kind;
      };
      const auto alike = claims.first(std::ranges::find_if_not(claims, is_alike) - claims.begin());
      std::ranges::copy(alike.size() >= kFewestInLanes && HasFlatSeeds(kind.leaf)
                            ? ImpliedNodesInLanes(KernelFor(kind.leaf), alike)
                            : Hasher::ImpliedNodes(alike),
                        std::back_inserter(nodes));
      claims.remove_prefix(alike.size());
    }
    return nodes;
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

// Two back ends may share a kernel, so it is the functions that must differ.
std::unique_ptr<Hasher> HasherApartFrom(absl::Span<const std::string_view> backends,
                                        absl::Span<const LeafParams> kinds) {
  const auto is_apart = [&](const InstructionSet& set, const LeafParams& kind) {
    const LaneKernel kernel = set.select(kind);
    return kernel.leaves != nullptr && kernel.frame_bytes <= kMaxFrameBytes &&
           std::ranges::none_of(InstructionSets(), [&](const InstructionSet& other) {
             return other.supported && std::ranges::count(backends, other.name) > 0 &&
                    other.select(kind).leaves == kernel.leaves;
           });
  };
  for (const InstructionSet& set : InstructionSets() | std::views::reverse) {
    if (set.supported && std::ranges::all_of(kinds, std::bind_front(is_apart, std::cref(set)))) {
      return MakeLaneHasher(set.select);
    }
  }
  return std::make_unique<Hasher>();
}

const Hasher& FastHasher() {
  static const auto* const kHasher = new LaneHasher(&WidestKernel);
  return *kHasher;
}

std::unique_ptr<Hasher> MakeLaneHasher(SelectKernel select) {
  return std::make_unique<LaneHasher>(select);
}

}  // namespace keygrove
