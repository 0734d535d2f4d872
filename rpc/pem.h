// Certificates and revocation lists in PEM files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

using RevocationList = Owned<X509_CRL, X509_CRL_free>;

inline constexpr size_t kMaxConfigFileSize = size_t{16} << 20;

// At least one, and no damaged one: PEM as PemText takes it, or a single one in DER.
absl::StatusOr<std::vector<Certificate>> ParseCertificates(ByteView pem);
absl::StatusOr<std::vector<Certificate>> ReadCertificates(const std::filesystem::path& path);

// The same, but a missing file has none.
absl::StatusOr<std::vector<RevocationList>> ParseRevocationLists(ByteView pem);
absl::StatusOr<std::vector<RevocationList>> ReadRevocationLists(const std::filesystem::path& path);

// None if there is no such file.
absl::StatusOr<std::vector<Certificate>> ReadCertificatesIfAny(const std::filesystem::path& path);

// Null if none of them is for that key.
const Certificate* CertificateOf(const KeyPair& key, absl::Span<const Certificate> certificates);
bool IsSignedByOneOf(X509* certificate, absl::Span<const Certificate> authorities);
absl::Status CheckIsValidNow(const X509* certificate);

ByteView BytesOf(const ASN1_STRING* string);
std::string PemOf(absl::Span<const Certificate> certificates);
absl::Time StartOf(const X509* certificate);
absl::Time ExpiryOf(const X509* certificate);
// In RFC 3339 form and UTC.
std::string ExpiryText(const X509* certificate);

// A certificate chain that is valid now, and its private key.
struct TlsIdentity {
  static absl::StatusOr<TlsIdentity> Read(const std::filesystem::path& chain,
                                          const std::filesystem::path& key,
                                          ByteView passphrase = {});

  std::vector<Certificate> chain;
  KeyPair key;
};

}  // namespace keygrove
