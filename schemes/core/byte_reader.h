// Takes fields from untrusted bytes, never reading past their end.
#pragma once

#include <cstdint>
#include <vector>

#include "schemes/core/node.h"

namespace keygrove {

// After the bytes run out, every field is empty or zero and overran() holds.
class ByteReader {
 public:
  explicit ByteReader(ByteView bytes) : rest_(bytes) {}

  bool overran() const { return overran_; }
  size_t left() const { return rest_.size(); }
  bool ended_exactly() const { return !overran_ && rest_.empty(); }

  ByteView Take(size_t size) {
    overran_ = overran_ || size > rest_.size();
    if (overran_) return {};
    const ByteView field = rest_.first(size);
    rest_.remove_prefix(size);
    return field;
  }

  uint64_t TakeInteger(size_t size) { return ReadBigEndian(Take(size)); }
  uint32_t TakeU32() { return static_cast<uint32_t>(TakeInteger(4)); }
  uint32_t TakeLittleU32() { return __builtin_bswap32(TakeU32()); }
  Bytes TakeBytes(size_t size) { return ToBytes(Take(size)); }
  Node TakeNode(int n) { return NodeFrom(Take(n)); }

  std::vector<Node> TakeNodes(size_t count, int n) {
    std::vector<Node> nodes(count);
    const ByteView joined = Take(count * n);
    for (size_t i = 0; i < count && !joined.empty(); ++i) {
      CopyValue(joined.data() + i * n, n, nodes[i].bytes);
    }
    return nodes;
  }

 private:
  ByteView rest_;
  bool overran_ = false;
};

}  // namespace keygrove
