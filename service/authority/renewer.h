// The authority with which a running server renews its callers' certificates. Its key is derived
// from an issuer's, and so rests under the same passphrase and rotates with it. No caller trusts
// it, so it cannot vouch for a server.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "rpc/enrolment.h"
#include "service/access/issuer_keys.h"

namespace keygrove {

class Renewer {
 public:
  // For renewal.crt.
  static absl::StatusOr<Certificate> MakeCertificate(const KeyPair& issuer, TlsKeyType type);
  static bool Belongs(const X509* certificate, const std::string& issuer_fingerprint);

  // The next issuer's if that is among `certificates`, and otherwise the signing one's.
  static absl::StatusOr<Renewer> Find(const IssuerKeys& issuers,
                                      absl::Span<const Certificate> certificates);

  bool HasIssued(X509* certificate) const;

  // `old` must have a lineage. The new one keeps the key, the name, the lineage and the start, so
  // whatever revokes the old certificate revokes the new one too, also if the server hears of that
  // only later.
  absl::StatusOr<Certificate> Renew(const X509* old, absl::Time expiry,
                                    const Fingerprints& anchors) const;

 private:
  explicit Renewer(TlsIdentity identity) : identity_(std::move(identity)) {}

  TlsIdentity identity_;
};

}  // namespace keygrove
