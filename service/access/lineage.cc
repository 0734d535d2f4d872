#include "service/access/lineage.h"

#include "rpc/pem.h"
#include "service/access/serial_number.h"

namespace keygrove {
namespace {

bool IssuerStartsWith(const X509* certificate, std::string_view start) {
  const X509_NAME* issuer = X509_get_issuer_name(certificate);
  const int at = X509_NAME_get_index_by_NID(issuer, NID_commonName, -1);
  return at >= 0 && AsText(BytesOf(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(issuer, at))))
                        .starts_with(start);
}

}  // namespace

std::string LineageOf(const X509* certificate) {
  const std::string serial = SerialText(X509_get0_serialNumber(certificate));
  const bool is_own = IssuerStartsWith(certificate, kAuthorityName) || IsRenewal(certificate);
  return is_own && serial.size() >= kLineageDigits ? serial.substr(0, kLineageDigits) : "";
}

bool IsRenewal(const X509* certificate) { return IssuerStartsWith(certificate, kRenewerName); }

}  // namespace keygrove
