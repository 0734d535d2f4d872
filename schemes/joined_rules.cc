// RulesFor: a scheme's tree rules and one-time rules behind one interface.
#include <map>

#include "absl/log/check.h"
#include "schemes/scheme.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

class JoinedRules final : public SchemeRules {
 public:
  JoinedRules(const TreeRules& tree, const ChainRules& ots) : tree_(tree), ots_(ots) {}

  size_t SeedSize(const TreeParams& params) const override { return tree_.SeedSize(params); }
  std::string_view SeedLayout() const override { return tree_.SeedLayout(); }
  TreeSpec TreeFromSeeds(const TreeParams& params, const SecretBytes& seeds) const override {
    return tree_.TreeFromSeeds(params, seeds);
  }
  TreeSpec ChildTree(const TreeSpec& parent, LeafIndex leaf,
                     const TreeParams& params) const override {
    return tree_.ChildTree(parent, leaf, params);
  }
  Node Parent(const TreeSpec& tree, NodeId id, const Node& left, const Node& right) const override {
    return tree_.Parent(tree, id, left, right);
  }
  Node Randomizer(const SecretBytes& seeds, const TreeSpec& tree, LeafIndex leaf) const override {
    return tree_.Randomizer(seeds, tree, leaf);
  }
  Bytes MessagePrefix(const Node& root, const TreeSpec& tree, LeafIndex leaf,
                      const Node& randomizer) const override {
    return tree_.MessagePrefix(root, tree, leaf, randomizer);
  }
  Node LinkDigest(const TreeSpec& parent, LeafIndex leaf, const Node& randomizer,
                  const TreeSpec& child, const Node& child_root) const override {
    return tree_.LinkDigest(parent, leaf, randomizer, child, child_root);
  }
  int CompressionsPerLeaf(const LeafParams& params) const override {
    return ots_.CompressionsPerLeaf(params);
  }
  double CompressionsToVerify(const TreeParams& tree) const override {
    return ots_.CompressionsToVerify(tree);
  }
  bool Admits(const TreeSpec& tree, LeafIndex leaf, const Node& digest,
              absl::Span<const Node> values) const override {
    return ots_.Admits(tree, leaf, digest, values);
  }
  Digits DigitsToSign(const LeafParams& params, const Node& digest) const override {
    return ots_.DigitsToSign(params, digest);
  }
  std::vector<Node> StartChains(const TreeSpec& tree, LeafIndex leaf,
                                const Digits& digits) const override {
    return ots_.StartChains(tree, leaf, digits);
  }
  void FinishChains(const TreeSpec& tree, LeafIndex leaf, const Digits& digits,
                    absl::Span<Node> values) const override {
    ots_.FinishChains(tree, leaf, digits, values);
  }
  Node LeafFromChainEnds(const TreeSpec& tree, LeafIndex leaf,
                         absl::Span<const Node> ends) const override {
    return ots_.LeafFromChainEnds(tree, leaf, ends);
  }
  int CompressionsPerStep(const LeafParams& params) const override {
    return ots_.CompressionsPerStep(params);
  }

 private:
  const TreeRules& tree_;
  const ChainRules& ots_;
};

}  // namespace

const SchemeRules& RulesFor(Scheme scheme) {
  static const auto* const kJoined = [] {
    auto* joined = new std::map<Scheme, JoinedRules>;
    for (const SchemeRow& row : SchemeTable()) {
      if (const auto* chains = dynamic_cast<const ChainRules*>(row.ots)) {
        joined->try_emplace(row.scheme, *row.tree, *chains);
      }
    }
    return joined;
  }();
  CHECK(kJoined->contains(scheme)) << "the scheme table has no such scheme with chains";
  return kJoined->at(scheme);
}

}  // namespace keygrove
