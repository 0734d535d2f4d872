// Text files as editors, shells and spreadsheets save them.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "base/secret.h"

namespace keygrove {

// Drops a byte-order mark, and converts UTF-16 with or without one. Other bytes pass as they are.
absl::StatusOr<SecretBytes> ToUtf8(ByteView file);

bool IsUtf8(std::string_view text);

}  // namespace keygrove
