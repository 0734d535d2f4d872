#include "schemes/gmss/rules.h"

#include "absl/log/log.h"
#include "schemes/core/plain_hash.h"
#include "schemes/gmss/generator.h"
#include "schemes/gmss/sets.h"

namespace keygrove {
namespace {

PlainHash GmssHash() { return {HashFunction::kSha256, kGmssHashSize}; }

int DigestDigits(const LeafParams& params) {
  return (8 * params.n + params.log_w - 1) / params.log_w;
}

// The chains have no addresses, so only the number of steps matters.
template <class StepsOfChain>
std::vector<Node> WalkChains(std::vector<Node> values, const StepsOfChain& steps) {
  PlainHash hash = GmssHash();
  for (size_t chain = 0; chain < values.size(); ++chain) {
    for (int left = steps(chain); left > 0; --left) {
      hash.Into(values[chain], {ValueOf(values[chain], kGmssHashSize)});
    }
  }
  return values;
}

class GmssTree final : public TreeRules {
 public:
  size_t SeedSize(const TreeParams& params) const override {
    return kGmssHashSize * GmssLayers(params);
  }
  std::string_view SeedLayout() const override { return "32 for each layer, the top one first"; }

  TreeSpec TreeFromSeeds(const TreeParams& params, const SecretBytes& seeds) const override {
    return {params, FirstState(seeds.Reveal().first(kGmssHashSize)), {}};
  }

  TreeSpec ChildTree(const TreeSpec& /*parent*/, LeafIndex /*leaf*/,
                     const TreeParams& /*params*/) const override {
    LOG(FATAL)
        << "each layer of GMSS has a generator of its own; see schemes/state/forward_secure.h";
  }

  Node Parent(const TreeSpec& /*tree*/, NodeId /*id*/, const Node& left,
              const Node& right) const override {
    return GmssHash().Of({ValueOf(left, kGmssHashSize), ValueOf(right, kGmssHashSize)});
  }

  Node LinkDigest(const TreeSpec& /*parent*/, LeafIndex /*leaf*/, const Node& /*randomizer*/,
                  const TreeSpec& /*child*/, const Node& child_root) const override {
    return GmssHash().Of({ValueOf(child_root, kGmssHashSize)});
  }
};

class GmssOts final : public OtsRules {
 public:
  Node Leaf(const TreeSpec& tree, LeafIndex leaf) const override {
    return GmssLeafFromChainEnds(WalkChains(GmssChainSecrets(tree, leaf),
                                            [&](size_t) { return LastDigit(tree.params.leaf); }));
  }

  std::vector<Node> SignDigest(const TreeSpec& tree, LeafIndex leaf,
                               const Node& digest) const override {
    const std::vector<int> digits = GmssDigits(tree.params.leaf, digest);
    return WalkChains(GmssChainSecrets(tree, leaf), [&](size_t chain) { return digits[chain]; });
  }

  Node ImpliedLeaf(const TreeSpec& tree, LeafIndex /*leaf*/, const Node& digest,
                   std::vector<Node> values) const override {
    const std::vector<int> digits = GmssDigits(tree.params.leaf, digest);
    return GmssLeafFromChainEnds(WalkChains(std::move(values), [&](size_t chain) {
      return LastDigit(tree.params.leaf) - digits[chain];
    }));
  }

  // With one for the leaf's seed.
  int CompressionsPerLeaf(const LeafParams& params) const override {
    return 1 + (params.chains << params.log_w) + BlocksAboveChains(params, 1);
  }

  // It takes each of the checksum's digits for a random one.
  double CompressionsToVerify(const TreeParams& tree) const override {
    return tree.leaf.chains * LastDigit(tree.leaf) / 2.0 +
           BlocksAboveChains(tree.leaf, tree.height);
  }

 private:
  static int BlocksAboveChains(const LeafParams& params, int parents) {
    return BlocksFor(params.hash, params.chains * params.n) +
           parents * BlocksFor(params.hash, 2 * params.n);
  }
};

}  // namespace

const TreeRules& GmssTreeRules() { return Singleton<GmssTree>(); }
const OtsRules& GmssOtsRules() { return Singleton<GmssOts>(); }

// The digest and the checksum are little-endian. A node's zeros fill up the digest's last digit.
std::vector<int> GmssDigits(const LeafParams& params, const Node& digest) {
  std::vector<int> digits(params.chains);
  int checksum = DigestDigits(params) << params.log_w;
  for (int i = 0; i < params.chains; ++i) {
    if (i < DigestDigits(params)) {
      const int bit = i * params.log_w;
      const int window = digest.bytes[bit / 8] | digest.bytes[bit / 8 + 1] << 8;
      digits[i] = window >> bit % 8 & LastDigit(params);
      checksum -= digits[i];
    } else {
      digits[i] = checksum & LastDigit(params);
      checksum >>= params.log_w;
    }
  }
  return digits;
}

std::vector<Node> GmssChainSecrets(const TreeSpec& tree, LeafIndex leaf) {
  std::vector<Node> values(tree.params.leaf.chains);
  const SecretBytes secrets =
      Outputs(LeafSeeds(tree.secret_seed.Reveal(), leaf, 1).Reveal(), values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    std::ranges::copy(secrets.Reveal().subspan(i * kGmssHashSize, kGmssHashSize), values[i].bytes);
  }
  return values;
}

Node GmssLeafFromChainEnds(absl::Span<const Node> ends) {
  return GmssHash().Of({JoinNodes(ends, kGmssHashSize)});
}

}  // namespace keygrove
