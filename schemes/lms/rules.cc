#include "schemes/lms/rules.h"

#include "schemes/core/plain_hash.h"
#include "schemes/lms/wire.h"

namespace keygrove {
namespace {

constexpr uint8_t kPublicKeyDomain[] = {0x80, 0x80};
constexpr uint8_t kMessageDomain[] = {0x81, 0x81};
constexpr uint8_t kLeafDomain[] = {0x82, 0x82};
constexpr uint8_t kInteriorDomain[] = {0x83, 0x83};

// The RFC leaves these values open. Deriving them like chains with these numbers is what hash-sigs,
// Bouncy Castle, wolfSSL and Botan do, so the same seeds give the same signatures.
constexpr int kRandomizerNumber = 0xfffd;
constexpr int kChildSeedNumber = 0xfffe;
constexpr int kChildIdNumber = 0xffff;

// Section 5.3: the root is node 1, and node r has the children 2r and 2r + 1.
auto NodeNumber(const TreeParams& params, NodeId id) {
  return BigEndian<4>((uint64_t{1} << (params.height - id.level)) + id.index);
}

// Appendix A. With a chain's number it gives that chain's secret.
void Derive(PlainHash& hash, const TreeSpec& tree, LeafIndex leaf, int number, Node& result) {
  constexpr uint8_t kSecretMark[] = {0xff};
  hash.Into(result, {tree.public_seed, BigEndian<4>(leaf), BigEndian<2>(number), kSecretMark,
                     tree.secret_seed.Reveal()});
}

// Algorithm 1, step 4.
void Walk(PlainHash& hash, const TreeSpec& tree, LeafIndex leaf, int chain, int from, int to,
          Node& value) {
  const auto q = BigEndian<4>(leaf);
  const auto i = BigEndian<2>(chain);
  for (int step = from; step < to; ++step) {
    const uint8_t j[] = {static_cast<uint8_t>(step)};
    hash.Into(value, {tree.public_seed, q, i, j, ValueOf(value, tree.params.leaf.n)});
  }
}

PlainHash HashOf(const TreeSpec& tree) { return {tree.params.leaf.hash, tree.params.leaf.n}; }

class LmsTree final : public TreeRules {
 public:
  size_t SeedSize(const TreeParams& params) const override { return kLmsIdSize + params.leaf.n; }
  std::string_view SeedLayout() const override { return "I, then SEED"; }

  TreeSpec TreeFromSeeds(const TreeParams& params, const SecretBytes& seeds) const override {
    const ByteView id = seeds.Reveal().first(kLmsIdSize);
    return {params, SecretBytes(seeds.Reveal().subspan(kLmsIdSize)), ToBytes(id)};
  }

  TreeSpec ChildTree(const TreeSpec& parent, LeafIndex leaf,
                     const TreeParams& params) const override {
    PlainHash hash = HashOf(parent);
    Wiped<Node> seed;
    Node id;
    Derive(hash, parent, leaf, kChildSeedNumber, seed.value);
    Derive(hash, parent, leaf, kChildIdNumber, id);
    return {params, SecretBytes(ValueOf(seed.value, params.leaf.n)),
            ToBytes(ValueOf(id, kLmsIdSize))};
  }

  Node Parent(const TreeSpec& tree, NodeId id, const Node& left, const Node& right) const override {
    const LeafParams& params = tree.params.leaf;
    return HashOf(tree).Of({tree.public_seed, NodeNumber(tree.params, id), kInteriorDomain,
                            ValueOf(left, params.n), ValueOf(right, params.n)});
  }

  Node Randomizer(const SecretBytes& /*seeds*/, const TreeSpec& tree,
                  LeafIndex leaf) const override {
    PlainHash hash = HashOf(tree);
    Node randomizer;
    Derive(hash, tree, leaf, kRandomizerNumber, randomizer);
    return randomizer;
  }

  // Algorithm 3, step 5.
  Bytes MessagePrefix(const Node& /*root*/, const TreeSpec& tree, LeafIndex leaf,
                      const Node& randomizer) const override {
    return Join({tree.public_seed, BigEndian<4>(leaf), kMessageDomain,
                 ValueOf(randomizer, tree.params.leaf.n)});
  }

  // Section 6.1: the message is the child's public key.
  Node LinkDigest(const TreeSpec& parent, LeafIndex leaf, const Node& randomizer,
                  const TreeSpec& child, const Node& child_root) const override {
    return HashOf(parent).Of({MessagePrefix({}, parent, leaf, randomizer),
                              EncodeLmsPublicKey(child.params, child.public_seed, child_root)});
  }
};

class LmOts final : public ChainRules {
 public:
  // Algorithm 3.
  std::vector<Node> StartChains(const TreeSpec& tree, LeafIndex leaf,
                                const Digits& digits) const override {
    PlainHash hash = HashOf(tree);
    std::vector<Node> values(digits.size());
    for (int chain = 0; chain < tree.params.leaf.chains; ++chain) {
      Derive(hash, tree, leaf, chain, values[chain]);
      Walk(hash, tree, leaf, chain, 0, digits[chain], values[chain]);
    }
    return values;
  }

  // Algorithm 4b.
  void FinishChains(const TreeSpec& tree, LeafIndex leaf, const Digits& digits,
                    absl::Span<Node> values) const override {
    PlainHash hash = HashOf(tree);
    for (int chain = 0; chain < tree.params.leaf.chains; ++chain) {
      Walk(hash, tree, leaf, chain, digits[chain], LastDigit(tree.params.leaf), values[chain]);
    }
  }

  Node LeafFromChainEnds(const TreeSpec& tree, LeafIndex leaf,
                         absl::Span<const Node> ends) const override {
    return LeafFromJoinedEnds(tree, leaf, JoinNodes(ends, tree.params.leaf.n));
  }

  // Algorithm 1, step 5, then section 5.3.
  Node LeafFromJoinedEnds(const TreeSpec& tree, LeafIndex leaf, ByteView ends) const override {
    const int n = tree.params.leaf.n;
    PlainHash hash = HashOf(tree);
    const Node key = hash.Of({tree.public_seed, BigEndian<4>(leaf), kPublicKeyDomain, ends});
    return hash.Of(
        {tree.public_seed, NodeNumber(tree.params, {0, leaf}), kLeafDomain, ValueOf(key, n)});
  }

  int CompressionsPerLeaf(const LeafParams& params) const override {
    return (params.chains << params.log_w) * CompressionsPerStep(params) +
           BlocksAboveChains(params, 1);
  }

  double CompressionsToVerify(const TreeParams& tree) const override {
    const LeafParams& params = tree.leaf;
    return MeanVerifierSteps(params) * CompressionsPerStep(params) +
           BlocksAboveChains(params, tree.height);
  }

  int CompressionsPerStep(const LeafParams& params) const override {
    return BlocksFor(params.hash, kLmsIdSize + 7 + params.n);
  }

 private:
  static int BlocksAboveChains(const LeafParams& params, int parents) {
    const auto blocks = [&](int size) { return BlocksFor(params.hash, kLmsIdSize + 6 + size); };
    return blocks(params.chains * params.n) + blocks(params.n) + parents * blocks(2 * params.n);
  }
};

}  // namespace

const TreeRules& LmsTreeRules() { return Singleton<LmsTree>(); }
const ChainRules& LmOtsRules() { return Singleton<LmOts>(); }

}  // namespace keygrove
