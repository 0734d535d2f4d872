#include "schemes/hasher.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <numeric>
#include <utility>

#include "schemes/core/byte_reader.h"
#include "schemes/core/plain_hash.h"
#include "schemes/xmss/rules.h"

namespace keygrove {

std::vector<Node> Hasher::SignDigest(const TreeSpec& tree, LeafIndex leaf,
                                     const Node& digest) const {
  return OtsRulesFor(tree.params.leaf).SignDigest(tree, leaf, digest);
}

Node Hasher::ImpliedLeaf(const TreeSpec& tree, LeafIndex leaf, const Node& digest,
                         absl::Span<const Node> values) const {
  return OtsRulesFor(tree.params.leaf)
      .ImpliedLeaf(tree, leaf, digest, {values.begin(), values.end()});
}

std::vector<Node> Hasher::Leaves(const TreeSpec& tree, absl::Span<const LeafIndex> leaves) const {
  std::vector<Node> nodes(leaves.size());
  std::ranges::transform(leaves, nodes.begin(), [&](LeafIndex leaf) {
    return OtsRulesFor(tree.params.leaf).Leaf(tree, leaf);
  });
  return nodes;
}

uint32_t Hasher::BestTrial(const LeafParams& params, ByteView input, uint32_t trials) const {
  const size_t at = XmssDomainSize(params);
  const Node base = NodeFrom(input.subspan(at, params.n));
  PlainHash hash(params.hash, params.n);
  std::pair<int, uint32_t> best = {INT_MAX, 0};
  for (uint32_t trial = 0; trial < trials; ++trial) {
    const Node randomizer = XmssTrialRandomizer(base, params.n, trial);
    const Node digest =
        hash.Of({input.first(at), ValueOf(randomizer, params.n), input.subspan(at + params.n)});
    best = std::min(best, {XmssVerifierSteps(digest, params.n), trial});
  }
  return best.second;
}

std::vector<Node> Hasher::ImpliedRoots(const TreeSpec& model,
                                       absl::Span<const SignedPart> claims) const {
  const LeafParams& params = model.params.leaf;
  TreeSpec tree = {model.params, {}, model.public_seed};
  std::vector<Node> roots;
  for (const auto& [address, digest, bytes] : claims) {
    address.Move(tree);
    ByteReader reader(bytes);
    const Node leaf =
        ImpliedLeaf(tree, address.leaf, digest, reader.TakeNodes(params.chains, params.n));
    roots.push_back(
        Climb(tree, address.leaf, leaf, reader.TakeNodes(model.params.height, params.n)));
  }
  return roots;
}

std::vector<LeafAndRoot> Hasher::ImpliedNodes(absl::Span<const SignedDigest> claims) const {
  std::vector<LeafAndRoot> nodes;
  for (const auto& [part, digest] : claims) {
    const Node leaf = ImpliedLeaf(part->tree, part->leaf, digest, part->values);
    nodes.push_back({leaf, Climb(part->tree, part->leaf, leaf, part->path)});
  }
  return nodes;
}

void Hasher::SignParts(const TreeSpec& model, absl::Span<const PartToSign> parts) const {
  TreeSpec tree = {model.params, SecretBytes(model.secret_seed.Reveal()), model.public_seed};
  for (const auto& [address, digest, values] : parts) {
    address.Move(tree);
    std::ranges::copy(JoinNodes(SignDigest(tree, address.leaf, digest), model.params.leaf.n),
                      values);
  }
}

std::vector<Node> Hasher::LeavesOfTrees(absl::Span<const TreeLeaf> leaves) const {
  std::vector<Node> nodes(leaves.size());
  std::ranges::transform(leaves, nodes.begin(), [&](const TreeLeaf& leaf) {
    return Leaves(*leaf.tree, {leaf.index}).front();
  });
  return nodes;
}

void Hasher::DigitSums(const LeafParams& /*params*/, const UncountedHash& hash, uint64_t first,
                       std::array<uint32_t, kCountersInRun>& sums) const {
  for (uint32_t& sum : sums) sum = DigitSum(hash.DigestWith(first++));
}

void ForEachLeaf(const Hasher& hasher, const TreeSpec& tree, LeafIndex first, uint32_t count,
                 absl::FunctionRef<void(LeafIndex, const Node&)> take) {
  constexpr uint32_t kLeavesAtOnce = 256;
  for (const LeafIndex end = first + count; first < end; first += kLeavesAtOnce) {
    std::vector<LeafIndex> leaves(std::min(kLeavesAtOnce, end - first));
    std::iota(leaves.begin(), leaves.end(), first);
    const std::vector<Node> values = hasher.Leaves(tree, leaves);
    for (size_t i = 0; i < leaves.size(); ++i) take(leaves[i], values[i]);
  }
}

Node XmssTrialRandomizer(Node randomizer, int n, uint32_t trial) {
  for (int i = 1; i <= 4; ++i, trial >>= 8) randomizer.bytes[n - i] ^= trial & 0xff;
  return randomizer;
}

// The checksum is just the steps left on the digest's chains. Its own three chains come on top.
int XmssVerifierSteps(const Node& digest, int n) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  int checksum = 0;
  for (int at = 0; at < n; at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, digest.bytes + at, sizeof(word));
    const uint64_t pairs = (~word & 15 * kEachByte) + (~word >> 4 & 15 * kEachByte);
    checksum += static_cast<int>(pairs * kEachByte >> 56);
  }
  return checksum + 3 * 15 - (checksum >> 8) - (checksum >> 4 & 15) - (checksum & 15);
}

}  // namespace keygrove
