#include "base/text.h"

#include <utf8proc.h>

#include <cstdint>
#include <utility>

#include "base/status_macros.h"

namespace keygrove {
namespace {

// UTF-32's marks are longer, so they are never seen.
constexpr size_t kLongestMark = 3;

enum Encoding : uint8_t { kUtf8, kUtf16LittleEndian, kUtf16BigEndian };

// Takes the mark off the front of `bytes`, if they have one.
Encoding TakeMark(ByteView& bytes) {
  constexpr std::pair<std::string_view, Encoding> kMarks[] = {
      {"\xef\xbb\xbf", kUtf8}, {"\xff\xfe", kUtf16LittleEndian}, {"\xfe\xff", kUtf16BigEndian}};
  for (const auto& [mark, encoding] : kMarks) {
    if (!AsText(bytes).starts_with(mark)) continue;
    bytes.remove_prefix(mark.size());
    return encoding;
  }
  return kUtf8;
}

// Takes the whole characters off the front of `bytes`. RFC 2781, section 2.2.
absl::StatusOr<SecretBytes> TakeUtf16(ByteView& bytes, bool is_big_endian, bool is_last) {
  const auto unit = [&](size_t at) {
    return bytes[at + (is_big_endian ? 0 : 1)] << 8 | bytes[at + (is_big_endian ? 1 : 0)];
  };
  const auto refusal = [] {
    return absl::InvalidArgumentError("it starts as UTF-16 text, but is not");
  };
  SecretBytes text(bytes.size() / 2 * 3);
  size_t size = 0;
  while (bytes.size() >= 2) {
    int32_t point = unit(0);
    const bool starts_pair = (point & 0xfc00) == 0xd800;
    if (starts_pair && bytes.size() < 4) break;
    if (starts_pair && (unit(2) & 0xfc00) == 0xdc00) {
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit(2) & 0x3ff));
    }
    if (!utf8proc_codepoint_valid(point)) return refusal();
    size += utf8proc_encode_char(point, text.RevealMutable().data() + size);
    bytes.remove_prefix(starts_pair ? 4 : 2);
  }
  if (is_last && !bytes.empty()) return refusal();
  return SecretBytes(text.Reveal().first(size));
}

bool IsUtf8Of(std::string_view text, bool (*is_allowed)(int32_t point)) {
  for (ByteView bytes = AsBytes(text); !bytes.empty();) {
    int32_t point = 0;
    const auto size = utf8proc_iterate(bytes.data(), std::ssize(bytes), &point);
    if (size < 0 || !is_allowed(point)) return false;
    bytes.remove_prefix(size);
  }
  return true;
}

}  // namespace

absl::StatusOr<SecretBytes> TextDecoder::Decode(ByteView piece, bool is_last) {
  SecretBytes joined = JoinSecret({rest_.Reveal(), piece});
  ByteView bytes = joined.Reveal();
  rest_ = SecretBytes();
  if (!encoding_.has_value()) {
    if (bytes.size() < kLongestMark && !is_last) return std::exchange(rest_, std::move(joined));
    if (StartsLikeUnmarkedUtf16(bytes)) {
      return absl::InvalidArgumentError(
          "it has zero bytes, as UTF-16 without a byte-order mark has; save it as UTF-8");
    }
    encoding_ = TakeMark(bytes);
  }
  if (encoding_ == kUtf8) return SecretBytes(bytes);
  KG_ASSIGN_OR_RETURN(SecretBytes text, TakeUtf16(bytes, encoding_ == kUtf16BigEndian, is_last));
  rest_ = SecretBytes(bytes);
  return text;
}

absl::StatusOr<SecretBytes> ToUtf8(ByteView file) {
  return TextDecoder().Decode(file, /*is_last=*/true);
}

bool IsUtf8(std::string_view text) {
  return IsUtf8Of(text, [](int32_t /*point*/) { return true; });
}

bool IsPrintable(std::string_view text) {
  return IsUtf8Of(text, [](int32_t point) {
    return point >= 0x20 && (point < 0x7f || point >= 0xa0) && (point | 1) != 0xffff;
  });
}

}  // namespace keygrove
