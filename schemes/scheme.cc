#include "schemes/scheme.h"

#include "schemes/lms.h"
#include "schemes/xmss.h"

namespace keygrove {

const SchemeRules& RulesFor(Scheme scheme) {
  return scheme == Scheme::kLms ? LmsRules() : XmssRules();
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
