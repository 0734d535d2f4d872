// Byte strings and the big-endian integers in them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/types/span.h"

namespace keygrove {

using Bytes = std::vector<uint8_t>;
using ByteView = absl::Span<const uint8_t>;

inline ByteView AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}
inline std::string_view AsText(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline std::string ToHex(ByteView bytes) { return absl::BytesToHexString(AsText(bytes)); }

inline Bytes ToBytes(ByteView view) { return {view.begin(), view.end()}; }

// These leave stale copies in freed memory, so they are not for secrets.
void Append(Bytes& bytes, ByteView more);
Bytes Join(std::initializer_list<ByteView> parts);

// "toByte" in RFC 8391; "u32str" and its kin in RFC 8554.
inline Bytes BigEndian(uint64_t number, size_t size) {
  Bytes bytes(size);
  for (size_t i = size; i > 0 && number != 0; --i, number >>= 8) {
    bytes[i - 1] = static_cast<uint8_t>(number);
  }
  return bytes;
}

// The same without an allocation, for a part of a short hash.
template <size_t kSize>
std::array<uint8_t, kSize> BigEndian(uint64_t number) {
  std::array<uint8_t, kSize> bytes;
  for (size_t i = kSize; i > 0; --i, number >>= 8) bytes[i - 1] = static_cast<uint8_t>(number);
  return bytes;
}

inline Bytes LittleEndian32(uint32_t number) { return BigEndian(__builtin_bswap32(number), 4); }

inline uint64_t ReadBigEndian(ByteView bytes) {
  uint64_t number = 0;
  for (const uint8_t byte : bytes) number = number << 8 | byte;
  return number;
}

}  // namespace keygrove
