#include "fleet/list/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"

namespace keygrove {
namespace {

std::string Normalized(std::string_view text, unsigned options) {
  if (std::ranges::all_of(text, absl::ascii_isascii)) return std::string(text);
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), text.size(), &result,
                   static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(result, &std::free);
  // To go on would take two spellings for two devices.
  CHECK_NE(size, UTF8PROC_ERROR_NOMEM);
  if (size < 0) return std::string(text);
  return {reinterpret_cast<const char*>(result), static_cast<size_t>(size)};
}

}  // namespace

std::string Composed(std::string_view text) {
  return Normalized(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
}

std::string Unadorned(std::string_view text) {
  return Normalized(text,
                    UTF8PROC_COMPAT | UTF8PROC_DECOMPOSE | UTF8PROC_STRIPMARK | UTF8PROC_IGNORE);
}

bool HasDigit(std::string_view text) { return std::ranges::any_of(text, absl::ascii_isdigit); }

std::string AsciiMisreadAsUtf16(std::string_view text) {
  const auto is_text = [](int byte) {
    return byte < 0x80 && (absl::ascii_isprint(byte) || absl::ascii_isspace(byte));
  };
  std::string ascii;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), text.size(), &code);
    if (code == 0xfeff) break;
    if (size < 0 || !is_text(code >> 8) || !is_text(code & 0xff)) return "";
    ascii += {static_cast<char>(code >> 8), static_cast<char>(code & 0xff)};
    text.remove_prefix(size);
  }
  return ascii;
}

}  // namespace keygrove
