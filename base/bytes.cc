#include "base/bytes.h"

namespace keygrove {

void Append(Bytes& bytes, ByteView more) { bytes.insert(bytes.end(), more.begin(), more.end()); }

Bytes Join(std::initializer_list<ByteView> parts) {
  size_t size = 0;
  for (const ByteView part : parts) size += part.size();
  Bytes joined(size);
  auto end = joined.begin();
  for (const ByteView part : parts) end = std::ranges::copy(part, end).out;
  return joined;
}

}  // namespace keygrove
