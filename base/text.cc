#include "base/text.h"

#include <unistd.h>
#include <utf8proc.h>

#include <bit>
#include <cstdint>
#include <locale>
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

// Takes the whole characters off the front of `bytes`.
absl::StatusOr<SecretBytes> TakeUtf16(ByteView& bytes, bool is_big_endian, bool is_last) {
  static_assert(std::endian::native == std::endian::little);
  using Converter = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  SecretBytes copy(bytes);
  if (is_big_endian && !bytes.empty())
    swab(bytes.data(), copy.RevealMutable().data(), std::ssize(bytes));
  const auto* const units = reinterpret_cast<const char16_t*>(copy.Reveal().data());
  const size_t count = bytes.size() / 2;
  SecretBytes text(3 * count);
  auto* const out = reinterpret_cast<char8_t*>(text.RevealMutable().data());
  std::mbstate_t state = {};
  const char16_t* read = units;
  char8_t* written = out;
  const auto outcome = std::use_facet<Converter>(std::locale::classic())
                           .out(state, units, units + count, read, out, out + text.size(), written);
  bytes.remove_prefix(2 * (read - units));
  if (outcome == Converter::error || (is_last && !bytes.empty())) {
    return absl::InvalidArgumentError("it starts as UTF-16 text, but is not");
  }
  return SecretBytes(text.Reveal().first(written - out));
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
