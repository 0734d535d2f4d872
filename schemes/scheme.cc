#include "schemes/scheme.h"

#include "schemes/lms.h"
#include "schemes/xmss.h"

namespace keygrove {

const SchemeRules& RulesFor(Scheme scheme) {
  return scheme == Scheme::kLms ? LmsRules() : XmssRules();
}

Node SchemeRules::Leaf(const TreeSpec& tree, LeafIndex leaf) const {
  const LeafParams& params = tree.params.leaf;
  return LeafFromChainEnds(tree, leaf,
                           StartChains(tree, leaf, Digits(params.chains, LastDigit(params))));
}

Digits DigitsOf(const LeafParams& params, const Node& digest) {
  const int last = LastDigit(params);
  const int digest_digits = 8 * params.n / params.log_w;
  Digits digits(params.chains);
  int checksum = 0;
  for (int i = 0; i < digest_digits; ++i) {
    const int bit = i * params.log_w;
    digits[i] = digest.bytes[bit / 8] >> (8 - params.log_w - bit % 8) & last;
    checksum += last - digits[i];
  }
  for (int i = params.chains - 1; i >= digest_digits; --i, checksum >>= params.log_w) {
    digits[i] = checksum & last;
  }
  return digits;
}

Node Climb(const TreeSpec& tree, LeafIndex leaf, Node node, absl::Span<const Node> path) {
  const SchemeRules& rules = RulesFor(tree.params);
  NodeId id = {0, leaf};
  for (const Node& sibling : path) {
    node = id.index % 2 == 0 ? rules.Parent(tree, ParentOf(id), node, sibling)
                             : rules.Parent(tree, ParentOf(id), sibling, node);
    id = ParentOf(id);
  }
  return node;
}

Node PlainSubtree(const TreeSpec& tree, NodeId id, NodeMap* all) {
  const SchemeRules& rules = RulesFor(tree.params);
  Node node;
  if (id.level == 0) {
    node = rules.Leaf(tree, id.index);
  } else {
    const Node left = PlainSubtree(tree, {id.level - 1, 2 * id.index}, all);
    const Node right = PlainSubtree(tree, {id.level - 1, 2 * id.index + 1}, all);
    node = rules.Parent(tree, id, left, right);
  }
  if (all != nullptr) (*all)[id] = node;
  return node;
}

}  // namespace keygrove
