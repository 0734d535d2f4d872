// Public keys as SubjectPublicKeyInfo (RFC 9802, RFC 9708, RFC 9909).
#pragma once

#include <optional>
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

struct IdentifiedSet {
  const ParameterSet* set;
  KeyMode mode;
};

// Nothing unless the identifier is that of a single set, as SLH-DSA's are.
std::optional<IdentifiedSet> SetWithIdentifier(std::string_view dotted);

// A key's own field, as some tools wrap it in an OCTET STRING or a BIT STRING. Null for all else.
Owned<ASN1_STRING, ASN1_STRING_clear_free> LoneString(ByteView der);
std::optional<PublicKey> ParseRawOrInString(const ParameterSet& set, ByteView bytes);

std::string DottedIdentifier(const ASN1_OBJECT* object);

// Under the older identifier the key is inside an OCTET STRING, as Botan needs it.
absl::Status FillKeyInfo(const PublicKey& key, X509_PUBKEY* info, bool older_identifier = false);

// Also takes the older identifiers, needless parameters, an inner OCTET STRING and a bare LMS key.
absl::StatusOr<std::vector<PublicKey>> ReadKeyInfo(const X509_PUBKEY& info);

}  // namespace keygrove
