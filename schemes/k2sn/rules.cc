#include "schemes/k2sn/rules.h"

#include "absl/log/log.h"
#include "schemes/k2sn/one_time_key.h"

namespace keygrove {
namespace {

class K2snSingleTree final : public TreeRules {
 public:
  size_t SeedSize(const TreeParams& /*params*/) const override { return 3 * kKsnPairSize; }
  std::string_view SeedLayout() const override {
    return "a key and a nonce each for the secrets, the pads and the hash keys";
  }

  TreeSpec TreeFromSeeds(const TreeParams& params, const SecretBytes& seeds) const override {
    return {params, SecretBytes(seeds.Reveal().first(kKsnPairSize)),
            ToBytes(seeds.Reveal().subspan(kKsnPairSize))};
  }

  Node Parent(const TreeSpec& tree, NodeId id, const Node& left, const Node& right) const override {
    return K2snTree(tree).Parents(id, {left, right}).front();
  }

  TreeSpec ChildTree(const TreeSpec& /*parent*/, LeafIndex /*leaf*/,
                     const TreeParams& /*params*/) const override {
    LOG(FATAL) << "K2SN-MSS has only one tree";
  }

  Node LinkDigest(const TreeSpec& /*parent*/, LeafIndex /*leaf*/, const Node& /*randomizer*/,
                  const TreeSpec& /*child*/, const Node& /*child_root*/) const override {
    LOG(FATAL) << "K2SN-MSS has only one tree";
  }
};

// Its unit of work is one SWIFFT.
class KsnOts final : public OtsRules {
 public:
  Node Leaf(const TreeSpec& tree, LeafIndex leaf) const override {
    return K2snTree(tree).Leaves({leaf}).front();
  }

  std::vector<Node> SignDigest(const TreeSpec& tree, LeafIndex leaf,
                               const Node& digest) const override {
    return K2snTree(tree).Sign(leaf, digest);
  }

  Node ImpliedLeaf(const TreeSpec& tree, LeafIndex leaf, const Node& /*digest*/,
                   std::vector<Node> values) const override {
    return K2snTree(tree).ImpliedLeaf(leaf, values);
  }

  bool Admits(const TreeSpec& tree, LeafIndex leaf, const Node& digest,
              absl::Span<const Node> values) const override {
    return K2snTree(tree).Admits(leaf, digest, values);
  }

  std::pair<HashFunction, int> MessageHash(const LeafParams& /*params*/) const override {
    return {HashFunction::kSha256, kKsnDigestSize};
  }

  int CompressionsPerLeaf(const LeafParams& /*params*/) const override {
    return 2 * kKsnComponents;
  }

  double CompressionsToVerify(const TreeParams& tree) const override {
    return kKsnComponents + tree.height;
  }
};

}  // namespace

const TreeRules& K2snTreeRules() { return Singleton<K2snSingleTree>(); }
const OtsRules& KsnOtsRules() { return Singleton<KsnOts>(); }

}  // namespace keygrove
