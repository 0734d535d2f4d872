// Nodes as bytes, and bytes as nodes.
#pragma once

#include <algorithm>

#include "base/bytes.h"
#include "schemes/core/tree.h"

namespace keygrove {

inline ByteView ValueOf(const Node& node, int n) { return {node.bytes, static_cast<size_t>(n)}; }

// Takes at most kMaxNodeBytes.
inline Node NodeFrom(ByteView value) {
  Node node;
  std::ranges::copy(value.subspan(0, kMaxNodeBytes), node.bytes);
  return node;
}

// It leaves stale copies in freed memory, so it is not for secrets.
Bytes JoinNodes(absl::Span<const Node> nodes, int n);

}  // namespace keygrove
