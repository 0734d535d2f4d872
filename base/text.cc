#include "base/text.h"

#include <algorithm>
#include <cwchar>
#include <locale>

namespace keygrove {
namespace {

// The standard library's converter needs none of the files that iconv loads at run time.
const auto& Converter() {
  return std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
}

absl::StatusOr<SecretBytes> FromUtf16(ByteView bytes, bool big_endian) {
  absl::Status broken = absl::InvalidArgumentError("it starts as UTF-16 text, but is not");
  if (bytes.size() % 2 == 1) return broken;
  std::u16string units(bytes.size() / 2, 0);
  for (size_t i = 0; i < units.size(); ++i) {
    units[i] = bytes[2 * i + (big_endian ? 0 : 1)] << 8 | bytes[2 * i + (big_endian ? 1 : 0)];
  }
  SecretBytes text(3 * units.size());
  auto* const out = reinterpret_cast<char8_t*>(text.RevealMutable().data());
  std::mbstate_t state = {};
  const char16_t* const in_end = units.data() + units.size();
  const char16_t* read = nullptr;
  char8_t* written = nullptr;
  Converter().out(state, units.data(), in_end, read, out, out + text.size(), written);
  Wipe(units.data(), 2 * units.size());
  if (read != in_end) return broken;
  return SecretBytes(text.Reveal().first(written - out));
}

}  // namespace

absl::StatusOr<SecretBytes> ToUtf8(ByteView file) {
  const std::string_view text = AsText(file);
  if (text.starts_with("\xef\xbb\xbf")) return SecretBytes(file.subspan(3));
  if (text.starts_with("\xff\xfe")) return FromUtf16(file.subspan(2), /*big_endian=*/false);
  if (text.starts_with("\xfe\xff")) return FromUtf16(file.subspan(2), /*big_endian=*/true);
  if (file.size() >= 2 && (file[0] == 0) != (file[1] == 0)) return FromUtf16(file, file[0] == 0);
  return SecretBytes(file);
}

bool IsUtf8(std::string_view text) {
  std::mbstate_t state = {};
  const auto* const begin = reinterpret_cast<const char8_t*>(text.data());
  return std::cmp_equal(Converter().length(state, begin, begin + text.size(), text.size()),
                        text.size());
}

}  // namespace keygrove
