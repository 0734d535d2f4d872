#include "base/text.h"

#include <simdutf.h>

#include <algorithm>
#include <string>

#include "base/status_macros.h"

namespace keygrove {
namespace {

// UTF-32's marks are longer, so they are never seen.
constexpr size_t kLongestMark = 3;

// Takes the whole characters off the front of `bytes`.
absl::StatusOr<SecretBytes> TakeUtf16(ByteView& bytes, bool is_big_endian, bool is_last) {
  const auto* const units = reinterpret_cast<const char16_t*>(bytes.data());
  const size_t count = is_big_endian ? simdutf::trim_partial_utf16be(units, bytes.size() / 2)
                                     : simdutf::trim_partial_utf16le(units, bytes.size() / 2);
  SecretBytes text(3 * count);
  auto* const out = reinterpret_cast<char*>(text.RevealMutable().data());
  const size_t size = is_big_endian ? simdutf::convert_utf16be_to_utf8(units, count, out)
                                    : simdutf::convert_utf16le_to_utf8(units, count, out);
  bytes.remove_prefix(2 * count);
  if ((count > 0 && size == 0) || (is_last && !bytes.empty())) {
    return absl::InvalidArgumentError("it starts as UTF-16 text, but is not");
  }
  return SecretBytes(text.Reveal().first(size));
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
    const simdutf::encoding_type mark =
        simdutf::BOM::check_bom(bytes.data(), std::min(bytes.size(), kLongestMark));
    bytes.remove_prefix(simdutf::BOM::bom_byte_size(mark));
    encoding_ = mark;
  }
  if (encoding_ != simdutf::UTF16_LE && encoding_ != simdutf::UTF16_BE) return SecretBytes(bytes);
  KG_ASSIGN_OR_RETURN(SecretBytes text, TakeUtf16(bytes, encoding_ == simdutf::UTF16_BE, is_last));
  rest_ = SecretBytes(bytes);
  return text;
}

absl::StatusOr<SecretBytes> ToUtf8(ByteView file) {
  return TextDecoder().Decode(file, /*is_last=*/true);
}

bool IsUtf8(std::string_view text) { return simdutf::validate_utf8(text.data(), text.size()); }

bool IsPrintable(std::string_view text) {
  std::u32string points(text.size(), 0);
  points.resize(simdutf::convert_utf8_to_utf32(text.data(), text.size(), points.data()));
  return points.empty() == text.empty() && std::ranges::none_of(points, [](char32_t point) {
           return point < 0x20 || (point >= 0x7f && point < 0xa0) || (point | 1) == 0xffff;
         });
}

}  // namespace keygrove
