// The names by which other tools know parameter sets.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace keygrove {

// Our spelling of a name of liboqs, hash-sigs, wolfSSL, Botan or RFC 9909, or of wolfBoot's build
// settings. Only the spelling is checked, so there may be no such set. Nothing for any other text.
std::optional<std::string> TranslateOtherName(std::string_view text);

// IMAGE_HEADER_SIZE in wolfBoot's build settings, or zero.
uint32_t WolfBootHeaderSizeIn(std::string_view text);

}  // namespace keygrove
