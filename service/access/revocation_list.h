// Writes an authority's certificate revocation list, as RFC 5280, section 5, asks.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "rpc/pem.h"

namespace keygrove {

// One of OpenSSL's CRL_REASON values.
int64_t ReasonOf(const X509_REVOKED* entry);

// `lists` in PEM, with those of `authority` replaced by one that also has `serials`, which are in
// hex.
absl::StatusOr<std::string> ExtendRevocationLists(const TlsIdentity& authority,
                                                  absl::Span<const RevocationList> lists,
                                                  const std::set<std::string>& serials);

}  // namespace keygrove
