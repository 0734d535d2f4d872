// The digest that names files, keys and records.
#pragma once

#include <string>

#include "base/bytes.h"

namespace keygrove {

std::string Sha256Hex(ByteView bytes);

}  // namespace keygrove
