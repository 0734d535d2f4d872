// The small certificate authority that `keygroved init` sets up.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "rpc/anchors.h"
#include "rpc/enrolment.h"
#include "rpc/pem.h"
#include "service/layout.h"

namespace keygrove {

class Authority {
 public:
  static absl::StatusOr<Authority> Create(TlsKeyType type);
  // With a new root certificate for that key.
  static absl::StatusOr<Authority> Create(KeyPair key);
  // The one in ca.crt whose key is in `key_file`. `passphrase` is empty if that has none.
  static absl::StatusOr<Authority> Read(const ConfigFolder& config,
                                        const std::filesystem::path& key_file, ByteView passphrase);
  explicit Authority(TlsIdentity identity) : identity_(std::move(identity)) {}

  const TlsIdentity& identity() const { return identity_; }
  X509* root() const { return identity_.chain.front().get(); }

  // `hosts` are DNS names and IP addresses.
  absl::StatusOr<Certificate> IssueForServer(const PublicHalf& key,
                                             const std::vector<std::string>& hosts, int days) const;
  // `name` is a SPIFFE ID or a common name. The certificate outlives a revocation of that name at
  // `revoked`, and notes the anchors that are handed over with it.
  absl::StatusOr<Certificate> IssueForCaller(const PublicHalf& key, std::string_view name, int days,
                                             absl::Time revoked = absl::InfinitePast(),
                                             const Fingerprints& anchors = {}) const;

 private:
  TlsIdentity identity_;
};

// Self-signed, for ten years. It may issue only for `purpose`, unless that is empty.
absl::StatusOr<Certificate> MakeRoot(const std::string& name, const KeyPair& key,
                                     const std::string& purpose = "");

// Gives a draft that has its subject and its key the rest of what a server or a caller needs.
absl::Status SignLeaf(X509* draft, const std::string& purpose, const TlsIdentity& authority);

// The DNS names and IP addresses in a certificate.
std::vector<std::string> HostsOf(const X509* certificate);

}  // namespace keygrove
