#include "schemes/xmss.h"

#include <array>
#include <utility>
#include <vector>

#include "schemes/plain_hash.h"

namespace keygrove {
namespace {

constexpr int kChainSteps = 15;

// SP 800-208, section 5: the 192-bit sets have a short domain prefix.
int DomainSize(const LeafParams& params) { return params.n == 24 ? 4 : params.n; }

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
      : tree_(tree), n_(tree.params.leaf.n), hash_(tree.params.leaf.hash, n_) {
    for (size_t i = 0; i < domains_.size(); ++i) {
      domains_[i] = BigEndian(i, DomainSize(tree.params.leaf));
    }
  }

  // Algorithm 4 for one chain, with the secret of SP 800-208, section 7.2.1.
  Node ChainEnd(LeafIndex leaf, int chain) {
    Address address(tree_, Address::kOneTimeKey, leaf);
    address.SetChain(chain);
    Wiped<Node> value;
    hash_.Into(value.value, {domains_[kPrfKeygen], tree_.secret_seed.Reveal(), tree_.public_seed,
                             address.bytes()});
    for (int step = 0; step < kChainSteps; ++step) {
      address.SetStep(step);
      const Node key = Prf(address, 0);
      Mask(value.value, Prf(address, 1));
      hash_.Into(value.value, {domains_[kF], ValueOf(key, n_), ValueOf(value.value, n_)});
    }
    return value.value;
  }

  // Algorithm 7.
  Node RandHash(Address address, NodeId parent, Node left, Node right) {
    address.SetParent(parent);
    const Node key = Prf(address, 0);
    Mask(left, Prf(address, 1));
    Mask(right, Prf(address, 2));
    return hash_.Of({domains_[kH], ValueOf(key, n_), ValueOf(left, n_), ValueOf(right, n_)});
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
  enum Domain : uint8_t { kF = 0, kH = 1, kPrf = 3, kPrfKeygen = 4 };

  Node Prf(Address address, uint32_t key_and_mask) {
    address.SetKeyAndMask(key_and_mask);
    return hash_.Of({domains_[kPrf], tree_.public_seed, address.bytes()});
  }

  static void Mask(Node& value, const Node& mask) {
    for (int i = 0; i < kMaxHashBytes; ++i) value.bytes[i] ^= mask.bytes[i];
  }

  const TreeSpec& tree_;
  int n_;
  PlainHash hash_;
  std::array<Bytes, 5> domains_;
};

class Xmss final : public SchemeRules {
 public:
  std::string_view name() const override { return "xmss"; }

  size_t SeedSize(const TreeParams& params) const override { return size_t{3} * params.leaf.n; }
  std::string_view SeedLayout() const override { return "SK_SEED, SK_PRF, then PUB_SEED"; }

  TreeSpec TreeFromSeeds(const TreeParams& params, const SecretBytes& seeds) const override {
    const ByteView public_seed = seeds.Reveal().last(params.leaf.n);
    return {params, SecretBytes(seeds.Reveal().first(params.leaf.n)),
            Bytes(public_seed.begin(), public_seed.end())};
  }

  Node Leaf(const TreeSpec& tree, LeafIndex leaf) const override {
    TreeHashes hashes(tree);
    std::vector<Node> chain_ends(tree.params.leaf.chains);
    for (int chain = 0; chain < tree.params.leaf.chains; ++chain) {
      chain_ends[chain] = hashes.ChainEnd(leaf, chain);
    }
    return hashes.LTree(leaf, std::move(chain_ends));
  }

  // Algorithm 9.
  Node Parent(const TreeSpec& tree, NodeId id, const Node& left, const Node& right) const override {
    return TreeHashes(tree).RandHash(Address(tree, Address::kHashTree, 0), id, left, right);
  }

  // Section 4.1.7.
  Bytes PublicKeyHeader(const TreeParams& params) const override {
    return BigEndian(params.tree_type, 4);
  }

  Bytes PublicKeyBody(const TreeSpec& tree, const Node& root) const override {
    Bytes body;
    Append(body, ValueOf(root, tree.params.leaf.n));
    Append(body, tree.public_seed);
    return body;
  }

  size_t PublicKeySize(const TreeParams& params) const override { return 4 + 2 * params.leaf.n; }

  size_t SignatureSize(const TreeParams& params) const override {
    return 4 + params.leaf.n * (1 + params.leaf.chains + params.height);
  }

  int CompressionsPerLeaf(const LeafParams& params) const override {
    const int keyed = DomainSize(params) + params.n;
    const auto blocks = [&](int size) { return BlocksFor(params.hash, keyed + size); };
    // A tree fixes the seeds and the first 12 bytes of an address.
    const auto prf = [&](int extra) {
      return blocks(extra + Address::kSize) - WholeBlocksIn(params.hash, keyed + extra + 12);
    };
    const int chain = prf(params.n) + kChainSteps * (2 * prf(0) + blocks(params.n));
    const int rand_hash = 3 * prf(0) + blocks(2 * params.n);
    return params.chains * (chain + rand_hash);
  }
};

}  // namespace

const SchemeRules& XmssRules() {
  static const auto* const kRules = new Xmss;
  return *kRules;
}

}  // namespace keygrove
