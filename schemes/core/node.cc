#include "schemes/core/node.h"

#include <utility>

namespace keygrove {

Bytes JoinNodes(absl::Span<const Node> nodes, int n) {
  Bytes joined(nodes.size() * n);
  uint8_t* end = joined.data();
  for (const Node& node : nodes) CopyValue(node.bytes, n, std::exchange(end, end + n));
  return joined;
}

}  // namespace keygrove
