#include "schemes/xmss/rules.h"

#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "schemes/core/plain_hash.h"
#include "schemes/xmss/counter_sets.h"

namespace keygrove {
namespace {

constexpr int kChainSteps = 15;

// The first input of each function of section 5.1, and of SP 800-208's PRF_keygen.
enum Domain : uint8_t { kF = 0, kH = 1, kHMsg = 2, kPrf = 3, kPrfKeygen = 4 };

// What PRF takes besides its key.
constexpr int kPrfInputSize = 32;

// Section 2.5.
class Address {
 public:
  enum Type : uint8_t { kOneTimeKey = 0, kLTree = 1, kHashTree = 2 };
  static constexpr int kSize = 32;

  Address(const TreeSpec& tree, Type type, LeafIndex leaf) {
    Set(0, tree.layer);
    Set(1, static_cast<uint32_t>(tree.tree >> 32));
    Set(2, static_cast<uint32_t>(tree.tree));
    Set(3, type);
    Set(4, leaf);
  }

  void SetChain(uint32_t chain) { Set(5, chain); }
  void SetStep(uint32_t step) { Set(6, step); }
  void SetParent(NodeId parent) {
    Set(5, parent.level - 1);
    Set(6, parent.index);
  }
  void SetKeyAndMask(uint32_t key_and_mask) { Set(7, key_and_mask); }

  ByteView bytes() const { return bytes_; }

 private:
  void Set(int word, uint32_t value) {
    for (int i = 0; i < 4; ++i) bytes_[4 * word + i] = static_cast<uint8_t>(value >> (24 - 8 * i));
  }

  std::array<uint8_t, kSize> bytes_ = {};
};

// The keyed functions of section 5.1, for one tree.
class TreeHashes {
 public:
  explicit TreeHashes(const TreeSpec& tree)
      : tree_(tree), n_(tree.params.leaf.n), hash_(tree.params.leaf.hash, n_) {}

  // SP 800-208, section 7.2.1; or sections 4.1.11 and 3.1.7.
  void DeriveSecret(LeafIndex leaf, int chain, Node& value) {
    Address address(tree_, Address::kOneTimeKey, leaf);
    const ByteView seed = tree_.secret_seed.Reveal();
    if (tree_.params.leaf.derivation == Derivation::kStandard) {
      address.SetChain(chain);
      hash_.Into(value, {Prefix(kPrfKeygen), seed, tree_.public_seed, address.bytes()});
    } else {
      hash_.Into(value, {Prefix(kPrf), seed, address.bytes()});
      hash_.Into(value, {Prefix(kPrf), ValueOf(value, n_), BigEndian(chain, kPrfInputSize)});
    }
  }

  // Algorithm 2.
  void Walk(LeafIndex leaf, int chain, int from, int to, Node& value) {
    Address address(tree_, Address::kOneTimeKey, leaf);
    address.SetChain(chain);
    for (int step = from; step < to; ++step) {
      address.SetStep(step);
      const Node key = Prf(address, 0);
      Mask(value, Prf(address, 1));
      hash_.Into(value, {Prefix(kF), ValueOf(key, n_), ValueOf(value, n_)});
    }
  }

  // Algorithm 7.
  Node RandHash(Address address, NodeId parent, Node left, Node right) {
    address.SetParent(parent);
    const Node key = Prf(address, 0);
    Mask(left, Prf(address, 1));
    Mask(right, Prf(address, 2));
    return hash_.Of({Prefix(kH), ValueOf(key, n_), ValueOf(left, n_), ValueOf(right, n_)});
  }

  // Algorithm 8.
  Node LTree(LeafIndex leaf, std::vector<Node> nodes) {
    const Address address(tree_, Address::kLTree, leaf);
    for (uint32_t level = 1; nodes.size() > 1; ++level) {
      std::vector<Node> parents;
      for (uint32_t i = 0; i + 1 < nodes.size(); i += 2) {
        parents.push_back(RandHash(address, {level, i / 2}, nodes[i], nodes[i + 1]));
      }
      if (nodes.size() % 2 == 1) parents.push_back(nodes.back());
      nodes = std::move(parents);
    }
    return nodes.front();
  }

 private:
  // Valid until the next call.
  ByteView Prefix(Domain domain) {
    prefix_.back() = domain;
    return ByteView(prefix_).last(XmssDomainSize(tree_.params.leaf));
  }

  Node Prf(Address address, uint32_t key_and_mask) {
    address.SetKeyAndMask(key_and_mask);
    return hash_.Of({Prefix(kPrf), tree_.public_seed, address.bytes()});
  }

  static void Mask(Node& value, const Node& mask) {
    for (int i = 0; i < kMaxHashBytes; ++i) value.bytes[i] ^= mask.bytes[i];
  }

  const TreeSpec& tree_;
  int n_;
  PlainHash hash_;
  std::array<uint8_t, kMaxHashBytes> prefix_ = {};
};

uint64_t IndexAt(const TreeSpec& tree, LeafIndex leaf) {
  return tree.tree << tree.params.height | leaf;
}

class XmssTree final : public TreeRules {
 public:
  size_t SeedSize(const TreeParams& params) const override { return size_t{3} * params.leaf.n; }
  std::string_view SeedLayout() const override { return "SK_SEED, SK_PRF, then PUB_SEED"; }

  TreeSpec TreeFromSeeds(const TreeParams& params, const SecretBytes& seeds) const override {
    const int n = params.leaf.n;
    return {params, SecretBytes(seeds.Reveal().first(n)), ToBytes(seeds.Reveal().last(n))};
  }

  // Algorithm 16: all trees share the seeds, and differ in their addresses.
  TreeSpec ChildTree(const TreeSpec& parent, LeafIndex leaf,
                     const TreeParams& params) const override {
    return {params, SecretBytes(parent.secret_seed.Reveal()), parent.public_seed, parent.layer - 1,
            IndexAt(parent, leaf)};
  }

  // Algorithm 9.
  Node Parent(const TreeSpec& tree, NodeId id, const Node& left, const Node& right) const override {
    return TreeHashes(tree).RandHash(Address(tree, Address::kHashTree, 0), id, left, right);
  }

  // Algorithm 12. Only the bottom layer has one.
  Node Randomizer(const SecretBytes& seeds, const TreeSpec& tree, LeafIndex leaf) const override {
    if (tree.layer > 0) return {};
    const LeafParams& params = tree.params.leaf;
    return PlainHash(params.hash, params.n)
        .Of({BigEndian(kPrf, XmssDomainSize(params)), seeds.Reveal().subspan(params.n, params.n),
             BigEndian(IndexAt(tree, leaf), kPrfInputSize)});
  }

  Bytes MessagePrefix(const Node& root, const TreeSpec& tree, LeafIndex leaf,
                      const Node& randomizer) const override {
    const LeafParams& params = tree.params.leaf;
    return Join({BigEndian(kHMsg, XmssDomainSize(params)), ValueOf(randomizer, params.n),
                 ValueOf(root, params.n), BigEndian(IndexAt(tree, leaf), params.n)});
  }

  Node LinkDigest(const TreeSpec& /*parent*/, LeafIndex /*leaf*/, const Node& /*randomizer*/,
                  const TreeSpec& /*child*/, const Node& child_root) const override {
    return child_root;
  }
};

class WotsPlus : public ChainRules {
 public:
  // Algorithm 5.
  std::vector<Node> StartChains(const TreeSpec& tree, LeafIndex leaf,
                                const Digits& digits) const override {
    TreeHashes hashes(tree);
    std::vector<Node> values(digits.size());
    for (int chain = 0; chain < tree.params.leaf.chains; ++chain) {
      hashes.DeriveSecret(leaf, chain, values[chain]);
      hashes.Walk(leaf, chain, 0, digits[chain], values[chain]);
    }
    return values;
  }

  // Algorithm 6.
  void FinishChains(const TreeSpec& tree, LeafIndex leaf, const Digits& digits,
                    absl::Span<Node> values) const override {
    TreeHashes hashes(tree);
    for (int chain = 0; chain < tree.params.leaf.chains; ++chain) {
      hashes.Walk(leaf, chain, digits[chain], kChainSteps, values[chain]);
    }
  }

  Node LeafFromChainEnds(const TreeSpec& tree, LeafIndex leaf,
                         absl::Span<const Node> ends) const override {
    return TreeHashes(tree).LTree(leaf, {ends.begin(), ends.end()});
  }

  int CompressionsPerLeaf(const LeafParams& params) const override {
    const int chain = PrfBlocks(params, params.n) + kChainSteps * CompressionsPerStep(params);
    return params.chains * (chain + RandHashBlocks(params));
  }

  double CompressionsToVerify(const TreeParams& tree) const override {
    const LeafParams& params = tree.leaf;
    return VerifierSteps(tree) * CompressionsPerStep(params) +
           (params.chains - 1 + tree.height) * RandHashBlocks(params);
  }

  int CompressionsPerStep(const LeafParams& params) const override {
    return 2 * PrfBlocks(params, 0) + KeyedBlocks(params, params.n);
  }

 private:
  virtual double VerifierSteps(const TreeParams& tree) const {
    return MeanVerifierSteps(tree.leaf);
  }

  static int KeyedBlocks(const LeafParams& params, int size) {
    return BlocksFor(params.hash, XmssDomainSize(params) + params.n + size);
  }

  static int RandHashBlocks(const LeafParams& params) {
    return 3 * PrfBlocks(params, 0) + KeyedBlocks(params, 2 * params.n);
  }

  // A tree fixes the seeds and the first 12 bytes of an address.
  static int PrfBlocks(const LeafParams& params, int extra) {
    return KeyedBlocks(params, extra + Address::kSize) -
           WholeBlocksIn(params.hash, XmssDomainSize(params) + params.n + extra + 12);
  }
};

// WOTS-BR fills the checksum's unused bits with ones, which moves their steps to the signer.
class WotsBr final : public WotsPlus {
 public:
  Digits DigitsToSign(const LeafParams& params, const Node& digest) const override {
    Digits digits = DigitsOf(params, digest);
    digits[size_t{2} * params.n] += kPadding;
    return digits;
  }

 private:
  // The checksum has ten bits, so the top two of its leading digit are unused.
  static constexpr int kPadding = 12;

  // With one trial.
  double VerifierSteps(const TreeParams& tree) const override {
    return MeanVerifierSteps(tree.leaf) - kPadding;
  }
};

// WOTS+C has no checksum. Among digests with one sum, none has every digit at least another's.
class WotsC final : public WotsPlus {
 public:
  bool Admits(const TreeSpec& tree, LeafIndex /*leaf*/, const Node& digest,
              absl::Span<const Node> /*values*/) const override {
    const Digits digits = DigitsOf(tree.params.leaf, digest);
    return std::accumulate(digits.begin(), digits.end(), 0) == TargetSum(tree.params);
  }

 private:
  double VerifierSteps(const TreeParams& tree) const override {
    return tree.leaf.chains * kChainSteps - TargetSum(tree);
  }
};

}  // namespace

const TreeRules& XmssTreeRules() { return Singleton<XmssTree>(); }
const ChainRules& WotsPlusRules() { return Singleton<WotsPlus>(); }
const ChainRules& WotsBrRules() { return Singleton<WotsBr>(); }
const ChainRules& WotsCRules() { return Singleton<WotsC>(); }

}  // namespace keygrove
