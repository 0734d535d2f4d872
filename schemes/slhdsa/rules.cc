#include "schemes/slhdsa/rules.h"

#include "schemes/core/node.h"
#include "schemes/slhdsa/tweaked_hash.h"

namespace keygrove {
namespace {

// Section 8.2: the nodes of a level are numbered on through all the trees of a forest.
TweakAddress ForsAddress(AddressType type, const TreeSpec& tree, NodeId id) {
  return {type, tree.fors_leaf, id.level,
          (tree.fors_tree << (tree.params.height - id.level)) + id.index};
}

// Algorithm 5, and for FORS algorithm 15, step 5.
void Walk(TweakedHash& hash, const TreeSpec& tree, LeafIndex leaf, uint32_t chain, uint32_t from,
          uint32_t to, Node& value) {
  const LeafParams& params = tree.params.leaf;
  for (uint32_t step = from; step < to; ++step) {
    hash.Into(value,
              IsFors(params) ? ForsAddress(AddressType::kForsNode, tree, {0, leaf})
                             : TweakAddress{AddressType::kChainStep, leaf, chain, step},
              ValueOf(value, params.n));
  }
}

// Algorithms 9 and 15.
Node JoinBy(TweakedHash& hash, const TreeSpec& tree, NodeId id, const Node& left,
            const Node& right) {
  const LeafParams& params = tree.params.leaf;
  Node parent;
  hash.Into(parent,
            IsFors(params) ? ForsAddress(AddressType::kForsNode, tree, id)
                           : TweakAddress{AddressType::kTreeNode, 0, id.level, id.index},
            ValueOf(left, params.n), ValueOf(right, params.n));
  return parent;
}

class SlhDsaTree final : public TreeRules {
 public:
  size_t SeedSize(const TreeParams& params) const override { return size_t{3} * params.leaf.n; }
  std::string_view SeedLayout() const override { return "SK.seed, SK.prf, then PK.seed"; }

  TreeSpec TreeFromSeeds(const TreeParams& params, const SecretBytes& seeds) const override {
    const int n = params.leaf.n;
    return {params, SecretBytes(seeds.Reveal().first(n)), ToBytes(seeds.Reveal().last(n))};
  }

  TreeSpec ChildTree(const TreeSpec& parent, LeafIndex leaf,
                     const TreeParams& params) const override {
    return {params, SecretBytes(parent.secret_seed.Reveal()), parent.public_seed, parent.layer - 1,
            parent.tree << parent.params.height | leaf};
  }

  Node Parent(const TreeSpec& tree, NodeId id, const Node& left, const Node& right) const override {
    TweakedHash hash = TweakedHash::OfNodes(tree);
    return JoinBy(hash, tree, id, left, right);
  }

  Node Climb(const TreeSpec& tree, LeafIndex leaf, const Node& node,
             absl::Span<const Node> path) const override {
    TweakedHash hash = TweakedHash::OfNodes(tree);
    hash.KeepSeedBlock();
    return ClimbBy([&](NodeId id, const Node& left,
                       const Node& right) { return JoinBy(hash, tree, id, left, right); },
                   leaf, node, path);
  }

  // Algorithm 12: a layer signs the root below it as it is.
  Node LinkDigest(const TreeSpec& /*parent*/, LeafIndex /*leaf*/, const Node& /*randomizer*/,
                  const TreeSpec& /*child*/, const Node& child_root) const override {
    return child_root;
  }
};

class SlhDsaChains final : public ChainRules {
 public:
  // A FORS leaf signs by revealing its secret.
  Digits DigitsToSign(const LeafParams& params, const Node& digest) const override {
    return IsFors(params) ? Digits{0} : DigitsOf(params, digest);
  }

  // Algorithms 7 and 14.
  std::vector<Node> StartChains(const TreeSpec& tree, LeafIndex leaf,
                                const Digits& digits) const override {
    TweakedHash hash = TweakedHash::OfOneNode(tree);
    if (digits.size() > 1) hash.KeepSeedBlock();
    std::vector<Node> values(digits.size());
    for (uint32_t chain = 0; chain < digits.size(); ++chain) {
      hash.Into(values[chain],
                IsFors(tree.params.leaf) ? ForsAddress(AddressType::kForsSecret, tree, {0, leaf})
                                         : TweakAddress{AddressType::kChainSecret, leaf, chain},
                tree.secret_seed.Reveal());
      Walk(hash, tree, leaf, chain, 0, digits[chain], values[chain]);
    }
    return values;
  }

  // Algorithm 8.
  void FinishChains(const TreeSpec& tree, LeafIndex leaf, const Digits& digits,
                    absl::Span<Node> values) const override {
    TweakedHash hash = TweakedHash::OfOneNode(tree);
    for (uint32_t chain = 0; chain < digits.size(); ++chain) {
      Walk(hash, tree, leaf, chain, digits[chain], LastDigit(tree.params.leaf), values[chain]);
    }
  }

  Node LeafFromChainEnds(const TreeSpec& tree, LeafIndex leaf,
                         absl::Span<const Node> ends) const override {
    return LeafFromJoinedEnds(tree, leaf, JoinNodes(ends, tree.params.leaf.n));
  }

  // Algorithm 6, steps 10 to 13.
  Node LeafFromJoinedEnds(const TreeSpec& tree, LeafIndex leaf, ByteView ends) const override {
    if (IsFors(tree.params.leaf)) return NodeFrom(ends);
    Node node;
    TweakedHash::OfNodes(tree).Into(node, {AddressType::kLeaf, leaf}, ends);
    return node;
  }

  int CompressionsPerLeaf(const LeafParams& params) const override {
    return (params.chains << params.log_w) * CompressionsPerStep(params) +
           BlocksAboveChains(params, 1);
  }
  double CompressionsToVerify(const TreeParams& tree) const override {
    const LeafParams& params = tree.leaf;
    return (IsFors(params) ? 1 : MeanVerifierSteps(params)) * CompressionsPerStep(params) +
           BlocksAboveChains(params, tree.height);
  }
  int CompressionsPerStep(const LeafParams& params) const override {
    return TweakedHash::CompressionsFor(params, 1);
  }

 private:
  static int BlocksAboveChains(const LeafParams& params, int parents) {
    return (IsFors(params) ? 0 : TweakedHash::CompressionsFor(params, params.chains)) +
           parents * TweakedHash::CompressionsFor(params, 2);
  }
};

}  // namespace

const TreeRules& SlhDsaTreeRules() { return Singleton<SlhDsaTree>(); }
const ChainRules& SlhDsaChainRules() { return Singleton<SlhDsaChains>(); }

Node ForsPublicKey(const TreeSpec& model, const LeafAddress& forest, absl::Span<const Node> roots) {
  TreeSpec tree = {model.params, {}, model.public_seed};
  forest.Move(tree);
  Node key;
  TweakedHash::OfNodes(tree).Into(key, {AddressType::kForsRoots, forest.fors_leaf},
                                  JoinNodes(roots, tree.params.leaf.n));
  return key;
}

}  // namespace keygrove
