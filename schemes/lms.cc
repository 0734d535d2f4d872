#include "schemes/lms.h"

#include "schemes/plain_hash.h"

namespace keygrove {
namespace {

constexpr int kIdSize = 16;
constexpr uint8_t kPublicKeyDomain[] = {0x80, 0x80};
constexpr uint8_t kLeafDomain[] = {0x82, 0x82};
constexpr uint8_t kInteriorDomain[] = {0x83, 0x83};

// Section 5.3: the root is node 1, and node r has the children 2r and 2r + 1.
Bytes NodeNumber(const TreeParams& params, NodeId id) {
  return BigEndian((uint64_t{1} << (params.height - id.level)) + id.index, 4);
}

// Algorithm 1, with the secrets of appendix A.
Node OneTimePublicKey(PlainHash& hash, const TreeSpec& tree, LeafIndex leaf) {
  const LeafParams& params = tree.params.leaf;
  const Bytes q = BigEndian(leaf, 4);
  Bytes chain_ends;
  Wiped<Node> value;
  for (int chain = 0; chain < params.chains; ++chain) {
    const Bytes i = BigEndian(chain, 2);
    constexpr uint8_t kSecretMark[] = {0xff};
    hash.Into(value.value, {tree.public_seed, q, i, kSecretMark, tree.secret_seed.Reveal()});
    for (int step = 0; step < (1 << params.log_w) - 1; ++step) {
      const uint8_t j[] = {static_cast<uint8_t>(step)};
      hash.Into(value.value, {tree.public_seed, q, i, j, ValueOf(value.value, params.n)});
    }
    Append(chain_ends, ValueOf(value.value, params.n));
  }
  return hash.Of({tree.public_seed, q, kPublicKeyDomain, chain_ends});
}

class Lms final : public SchemeRules {
 public:
  std::string_view name() const override { return "lms"; }

  size_t SeedSize(const TreeParams& params) const override { return kIdSize + params.leaf.n; }
  std::string_view SeedLayout() const override { return "I, then SEED"; }

  TreeSpec TreeFromSeeds(const TreeParams& params, const SecretBytes& seeds) const override {
    const ByteView id = seeds.Reveal().first(kIdSize);
    return {params, SecretBytes(seeds.Reveal().subspan(kIdSize)), Bytes(id.begin(), id.end())};
  }

  Node Leaf(const TreeSpec& tree, LeafIndex leaf) const override {
    const LeafParams& params = tree.params.leaf;
    PlainHash hash(params.hash, params.n);
    const Node key = OneTimePublicKey(hash, tree, leaf);
    return hash.Of({tree.public_seed, NodeNumber(tree.params, {0, leaf}), kLeafDomain,
                    ValueOf(key, params.n)});
  }

  Node Parent(const TreeSpec& tree, NodeId id, const Node& left, const Node& right) const override {
    const LeafParams& params = tree.params.leaf;
    return PlainHash(params.hash, params.n)
        .Of({tree.public_seed, NodeNumber(tree.params, id), kInteriorDomain,
             ValueOf(left, params.n), ValueOf(right, params.n)});
  }

  // Section 6.1: a single tree is published as HSS with one level.
  Bytes PublicKeyHeader(const TreeParams& params) const override {
    Bytes header = BigEndian(1, 4);
    Append(header, BigEndian(params.tree_type, 4));
    Append(header, BigEndian(params.ots_type, 4));
    return header;
  }

  Bytes PublicKeyBody(const TreeSpec& tree, const Node& root) const override {
    Bytes body = tree.public_seed;
    Append(body, ValueOf(root, tree.params.leaf.n));
    return body;
  }

  size_t PublicKeySize(const TreeParams& params) const override {
    return 12 + kIdSize + params.leaf.n;
  }

  size_t SignatureSize(const TreeParams& params) const override {
    return 16 + params.leaf.n * (1 + params.leaf.chains + params.height);
  }

  int CompressionsPerLeaf(const LeafParams& params) const override {
    const auto blocks = [&](int size) { return BlocksFor(params.hash, kIdSize + 6 + size); };
    return (params.chains << params.log_w) * blocks(1 + params.n) +
           blocks(params.chains * params.n) + blocks(params.n) + blocks(2 * params.n);
  }
};

}  // namespace

const SchemeRules& LmsRules() {
  static const auto* const kRules = new Lms;
  return *kRules;
}

}  // namespace keygrove
