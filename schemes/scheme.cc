#include "schemes/scheme.h"

#include "schemes/lms/rules.h"
#include "schemes/xmss/rules.h"

namespace keygrove {

const SchemeRules& RulesFor(Scheme scheme) {
  return scheme == Scheme::kLms ? LmsRules() : XmssRules();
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
