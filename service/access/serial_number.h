// A certificate's serial number, and the ways in which people write one.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/crypto/openssl.h"

namespace keygrove {

using SerialNumber = Owned<ASN1_INTEGER, ASN1_INTEGER_free>;

// Hex in any letter case, as the audit log, OpenSSL and Windows show it: also with colons or
// spaces, and after "0x" or "serial=".
absl::StatusOr<SerialNumber> ParseSerialNumber(std::string_view text);

// In lower-case hex.
std::string SerialText(const ASN1_INTEGER* serial);

}  // namespace keygrove
