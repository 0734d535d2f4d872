// The digest that names files, keys and records.
#pragma once

#include <array>
#include <string>

#include "base/bytes.h"

namespace keygrove {

using Sha256Digest = std::array<uint8_t, 32>;

Sha256Digest Sha256Of(ByteView bytes);
inline std::string Sha256Hex(ByteView bytes) { return ToHex(Sha256Of(bytes)); }

}  // namespace keygrove
