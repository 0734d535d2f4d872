#include "schemes/core/node.h"

namespace keygrove {

Bytes JoinNodes(absl::Span<const Node> nodes, int n) {
  Bytes joined(nodes.size() * n);
  auto end = joined.begin();
  for (const Node& node : nodes) end = std::ranges::copy(ValueOf(node, n), end).out;
  return joined;
}

}  // namespace keygrove
