// A certificate from `keygroved add-caller` and all its renewals are one lineage, and are revoked
// together. Otherwise a thief could renew a certificate, and keep the renewal.
#pragma once

#include <string>
#include <string_view>

#include "base/crypto/openssl.h"

namespace keygrove {

// How the common names of Keygrove's own authorities start.
inline constexpr std::string_view kAuthorityName = "Keygrove CA ";
inline constexpr std::string_view kRenewerName = "Keygrove renewal ";

// A renewal's serial number is the first certificate's, followed by some random bytes.
inline constexpr size_t kLineageDigits = 32;
inline constexpr size_t kRenewalSuffixBytes = 4;

// In hex. Empty unless one of Keygrove's own authorities is named as the issuer.
std::string LineageOf(const X509* certificate);
bool IsRenewal(const X509* certificate);

}  // namespace keygrove
