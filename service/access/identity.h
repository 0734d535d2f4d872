// Finds out who holds a client certificate.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "rpc/pem.h"
#include "service/access/revoked.h"

namespace keygrove {

// Its SPIFFE ID, or else its common name. Unauthenticated if it has none, or several.
absl::StatusOr<std::string> CallerNameOf(const X509* certificate);

std::string SerialOf(const X509* certificate);

struct Authorities {
  // The configuration's own: the first, and during its rotation the second.
  absl::Span<const Certificate> own_roots() const { return {roots.data(), is_rotating ? 2U : 1U}; }

  std::vector<Certificate> roots;
  bool is_rotating = false;
  std::vector<Certificate> renewers;
};

// Unauthenticated unless the chain is valid for a client now, and no part of it is revoked. TLS has
// checked some of this, but a connection can outlive a certificate or the trust in it. A renewal
// counts only as long as one of the own roots that were handed over with it.
absl::Status CheckClientChain(absl::Span<const Certificate> chain, const Authorities& authorities,
                              absl::Span<const RevocationList> revocations,
                              const RevokedSet& ever_revoked);

// The dnQualifier of a certificate that was issued after that revocation of its name, although its
// dates say otherwise, since a clock was ahead.
std::string QualifierAfterRevocation(absl::Time until);

}  // namespace keygrove
