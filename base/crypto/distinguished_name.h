// A certificate's subject, from the text that a user gives.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "base/crypto/openssl.h"

namespace keygrove {

using DistinguishedName = Owned<X509_NAME, X509_NAME_free>;

// `text` is "O=Example,CN=Root" with the escapes of RFC 4514, "/O=Example/CN=Root", or only a
// common name. The parts keep the order in which they are written.
absl::StatusOr<DistinguishedName> ParseDistinguishedName(std::string_view text);

}  // namespace keygrove
