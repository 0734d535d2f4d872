// Public keys as SubjectPublicKeyInfo (RFC 9802, RFC 9708, RFC 9909).
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/crypto/openssl.h"
#include "schemes/table.h"
#include "schemes/wire.h"

namespace keygrove {

// The name and the object identifiers of the key's scheme. InvalidArgument if it has no identifier.
absl::StatusOr<SchemeAlias> IdentifiersOf(const PublicKey& key);

// The key's identifier, or the one from before RFC 9802, which only some schemes have.
absl::StatusOr<const char*> IdentifierOf(const PublicKey& key, bool older);

// Null unless the identifier is that of a single set, as SLH-DSA's are.
const ParameterSet* SetWithIdentifier(std::string_view dotted);

std::string DottedIdentifier(const ASN1_OBJECT* object);

// Under the older identifier the key is inside an OCTET STRING, as Botan needs it.
absl::Status FillKeyInfo(const PublicKey& key, X509_PUBKEY* info, bool older_identifier = false);

// Also takes the older identifiers, any parameters, an inner OCTET STRING and a bare LMS key.
absl::StatusOr<std::vector<PublicKey>> ReadKeyInfo(const X509_PUBKEY& info);

}  // namespace keygrove
