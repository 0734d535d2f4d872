// Nodes as bytes, and bytes as nodes.
#pragma once

#include <algorithm>
#include <cstring>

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

// Every scheme's n is a multiple of eight, and so short that a call of memcpy would cost more than
// the copy.
inline void CopyValue(const uint8_t* from, int n, uint8_t* to) {
#pragma GCC unroll 9
  for (int at = 0; at < kMaxNodeBytes; at += 8) {
    if (at < n) std::memcpy(to + at, from + at, 8);
  }
}

// It leaves stale copies in freed memory, so it is not for secrets.
Bytes JoinNodes(absl::Span<const Node> nodes, int n);

}  // namespace keygrove
