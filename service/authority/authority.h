// The small certificate authority that `keygroved init` sets up.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "rpc/pem.h"
#include "service/layout.h"

namespace keygrove {

class Authority {
 public:
  static absl::StatusOr<Authority> Create();
  // `passphrase` is empty if the key has none.
  static absl::StatusOr<Authority> Read(const ConfigFolder& config, ByteView passphrase);
  explicit Authority(TlsIdentity identity) : identity_(std::move(identity)) {}

  const TlsIdentity& identity() const { return identity_; }

  // `hosts` are DNS names and IP addresses.
  absl::StatusOr<Certificate> IssueForServer(const PublicHalf& key,
                                             const std::vector<std::string>& hosts, int days) const;
  // `name` is a SPIFFE ID or a common name. The certificate outlives a revocation of that name at
  // `revoked`.
  absl::StatusOr<Certificate> IssueForCaller(const PublicHalf& key, std::string_view name, int days,
                                             absl::Time revoked = absl::InfinitePast()) const;

  absl::Status CheckHasIssued(X509* certificate) const;

 private:
  absl::StatusOr<Certificate> Issue(const PublicHalf& key, std::string_view common_name,
                                    const std::string& purpose, const std::string& other_names,
                                    int days, absl::Time revoked) const;

  TlsIdentity identity_;
};

// The DNS names and IP addresses in a certificate.
std::vector<std::string> HostsOf(const X509* certificate);

}  // namespace keygrove
