#include "service/access/intermediates.h"

#include <openssl/x509v3.h>

namespace keygrove {
namespace {

// An authority keeps its name when it changes its key.
std::string IssuerNameAndKeyOf(X509* certificate) {
  std::string issuer(AsText(ToDer(i2d_X509_NAME, X509_get_issuer_name(certificate))));
  if (const ASN1_OCTET_STRING* key = X509_get0_authority_key_id(certificate)) {
    issuer += AsText(ByteView(ASN1_STRING_get0_data(key), ASN1_STRING_length(key)));
  }
  return issuer;
}

}  // namespace

void Intermediates::Remember(std::string_view certificate, std::string_view chain) {
  if (chain.empty()) return;
  const absl::StatusOr<std::vector<Certificate>> own = ParseCertificates(AsBytes(certificate));
  if (!own.ok()) return;
  const std::scoped_lock lock(mutex_);
  by_issuer_[IssuerNameAndKeyOf(own->front().get())] = chain;
}

std::string Intermediates::Above(X509* certificate) {
  const std::scoped_lock lock(mutex_);
  const auto known = by_issuer_.find(IssuerNameAndKeyOf(certificate));
  return known == by_issuer_.end() ? "" : known->second;
}

}  // namespace keygrove
