// Building X.509 certificates.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/crypto/openssl.h"

namespace keygrove {

// A version 3 certificate with a random serial number, valid from a few minutes ago, that names
// itself as its issuer. `subject` is as ParseDistinguishedName takes it.
absl::StatusOr<Certificate> DraftCertificate(std::string_view subject, int days);

// `value` is in the syntax of OpenSSL's x509v3_config.
absl::Status AddExtension(X509* certificate, X509* issuer, int nid, const std::string& value);

}  // namespace keygrove
