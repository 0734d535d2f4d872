// Public keys as SubjectPublicKeyInfo (RFC 9802, RFC 9708).
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "base/openssl.h"
#include "schemes/table.h"
#include "schemes/wire.h"

namespace keygrove {

// The name and the object identifiers of the key's scheme. InvalidArgument if it has no identifier.
absl::StatusOr<SchemeAlias> IdentifiersOf(const PublicKey& key);

absl::Status FillKeyInfo(const PublicKey& key, X509_PUBKEY* info);

// Also takes the older identifiers, any parameters, an inner OCTET STRING and a bare LMS key.
absl::StatusOr<std::vector<PublicKey>> ReadKeyInfo(const X509_PUBKEY& info);

}  // namespace keygrove
