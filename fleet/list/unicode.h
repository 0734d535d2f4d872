// Texts that read the same, though their bytes differ.
#pragma once

#include <string>
#include <string_view>

namespace keygrove {

// Unicode's form NFC, in which "é" is one character however it was typed. Bytes that are not UTF-8
// come back as they are.
std::string Composed(std::string_view text);

// Without accents, and with full-width letters and the like as plain ones.
std::string Unadorned(std::string_view text);

bool HasDigit(std::string_view text);

// If the text is what ASCII becomes when it is read as UTF-16, that ASCII, with each pair of its
// characters in either order. Otherwise empty. It ends at a byte-order mark.
std::string AsciiMisreadAsUtf16(std::string_view text);

}  // namespace keygrove
