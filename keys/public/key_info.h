// Public keys as SubjectPublicKeyInfo (RFC 9802, RFC 9708).
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "base/openssl.h"
#include "schemes/wire.h"

namespace keygrove {

// From before RFC 9802; Botan still uses it.
inline constexpr char kOlderXmssIdentifier[] = "0.4.0.127.0.15.1.1.13.0";

// RFC 9802's object identifier, in dotted form.
const char* IdentifierOf(const PublicKey& key);

absl::Status FillKeyInfo(const PublicKey& key, X509_PUBKEY* info);

// Also takes the older identifiers, any parameters, an inner OCTET STRING and a bare LMS key.
absl::StatusOr<std::vector<PublicKey>> ReadKeyInfo(const X509_PUBKEY& info);

}  // namespace keygrove
