#include "service/authority/authority.h"

#include <arpa/inet.h>
#include <openssl/x509v3.h>

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/crypto/certificates.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "service/access/identity.h"
#include "service/access/policy.h"

namespace keygrove {
namespace {

constexpr int kAuthorityDays = 3653;

bool HasOnly(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(c) || punctuation.find(c) != std::string_view::npos;
  });
}

absl::StatusOr<std::string> AlternativeName(const std::string& host) {
  in6_addr address = {};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1 ||
      inet_pton(AF_INET6, host.c_str(), &address) == 1) {
    return "IP:" + host;
  }
  if (HasOnly(host, ".-_*") && host.size() <= 253) return "DNS:" + host;
  return absl::InvalidArgumentError(absl::StrCat(
      "\"", Shown(host), "\" is neither a host name nor an IP address; leave out any port"));
}

// A name's revocation covers the certificates that start by its second, so a new one starts later.
// One from a clock that was ahead cannot be waited for, and is named instead.
bool Outlive(absl::Time revoked, X509* certificate) {
  if (StartOf(certificate) > revoked) return true;
  if (revoked > absl::Now() + absl::Seconds(4)) {
    const std::string qualifier = QualifierAfterRevocation(revoked);
    return X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_dnQualifier,
                                      MBSTRING_ASC, AsBytes(qualifier).data(),
                                      static_cast<int>(qualifier.size()), -1, 0) == 1;
  }
  const absl::Time start = revoked + absl::Seconds(1);
  // OpenSSL reads a coarser clock, which lags by some milliseconds.
  absl::SleepFor(start + absl::Milliseconds(20) - absl::Now());
  return ASN1_TIME_set(X509_getm_notBefore(certificate), absl::ToTimeT(start)) != nullptr;
}

absl::Status Finish(X509* certificate, X509* issuer, const KeyPair& issuer_key) {
  KG_RETURN_IF_ERROR(AddExtension(certificate, issuer, NID_subject_key_identifier, "hash"));
  KG_RETURN_IF_ERROR(AddExtension(certificate, issuer, NID_authority_key_identifier, "keyid"));
  if (X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) != 1 ||
      X509_sign(certificate, issuer_key.get(), nullptr) <= 0) {
    return OpenSslError("sign a certificate");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Authority> Authority::Create() {
  KG_ASSIGN_OR_RETURN(KeyPair key, KeyPair::Generate(KeyUse::kTls));
  const std::string name = "Keygrove CA " + key.public_half().fingerprint().substr(0, 16);
  KG_ASSIGN_OR_RETURN(Certificate root, DraftCertificate(name, kAuthorityDays));
  X509* x = root.get();
  if (X509_set_pubkey(x, key.get()) != 1) return OpenSslError("draft a certificate");
  KG_RETURN_IF_ERROR(AddExtension(x, x, NID_basic_constraints, "critical,CA:TRUE,pathlen:0"));
  KG_RETURN_IF_ERROR(AddExtension(x, x, NID_key_usage, "critical,keyCertSign,cRLSign"));
  KG_RETURN_IF_ERROR(Finish(x, x, key));
  TlsIdentity identity = {{}, std::move(key)};
  identity.chain.push_back(std::move(root));
  return Authority(std::move(identity));
}

absl::StatusOr<Authority> Authority::Read(const ConfigFolder& config, ByteView passphrase) {
  KG_ASSIGN_OR_RETURN(TlsIdentity identity,
                      TlsIdentity::Read(config.authority(), config.authority_key(), passphrase));
  return Authority(std::move(identity));
}

absl::StatusOr<Certificate> Authority::Issue(const PublicHalf& key, std::string_view common_name,
                                             const std::string& purpose,
                                             const std::string& other_names, int days,
                                             absl::Time revoked) const {
  KG_ASSIGN_OR_RETURN(Certificate certificate, DraftCertificate(common_name, days));
  X509* x = certificate.get();
  X509* issuer = identity_.chain.front().get();
  if (X509_set_pubkey(x, key.get()) != 1 || !Outlive(revoked, x)) {
    return OpenSslError("draft a certificate");
  }
  KG_RETURN_IF_ERROR(AddExtension(x, issuer, NID_basic_constraints, "critical,CA:FALSE"));
  KG_RETURN_IF_ERROR(AddExtension(x, issuer, NID_key_usage, "critical,digitalSignature"));
  KG_RETURN_IF_ERROR(AddExtension(x, issuer, NID_ext_key_usage, purpose));
  if (!other_names.empty()) {
    KG_RETURN_IF_ERROR(AddExtension(x, issuer, NID_subject_alt_name, other_names));
  }
  KG_RETURN_IF_ERROR(Finish(x, issuer, identity_.key));
  return certificate;
}

absl::StatusOr<Certificate> Authority::IssueForServer(const PublicHalf& key,
                                                      const std::vector<std::string>& hosts,
                                                      int days) const {
  std::vector<std::string> names(hosts.size());
  for (size_t i = 0; i < hosts.size(); ++i) {
    KG_ASSIGN_OR_RETURN(names[i], AlternativeName(hosts[i]));
  }
  return Issue(key, "keygroved", "serverAuth", absl::StrJoin(names, ","), days,
               absl::InfinitePast());
}

absl::StatusOr<Certificate> Authority::IssueForCaller(const PublicHalf& key, std::string_view name,
                                                      int days, absl::Time revoked) const {
  if (name.starts_with("spiffe://") && HasOnly(name, ".-_:/") && name.size() <= 2048) {
    return Issue(key, "caller", "clientAuth", absl::StrCat("URI:", name), days, revoked);
  }
  if (HasOnly(name, ".-_@ ") && name.size() <= 64 && name != kLocalCaller) {
    return Issue(key, name, "clientAuth", "", days, revoked);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("a caller's name is a SPIFFE ID, or up to 64 ASCII letters, digits, spaces and "
                   ".-_@, but not \"",
                   kLocalCaller, "\""));
}

absl::Status Authority::CheckHasIssued(X509* certificate) const {
  if (X509_verify(certificate, identity_.key.get()) == 1) return absl::OkStatus();
  return Refused("this server's authority did not issue that certificate");
}

std::vector<std::string> HostsOf(const X509* certificate) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> hosts;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(names.get(), i);
    if (name->type == GEN_DNS) {
      hosts.emplace_back(AsText(ByteView(name->d.dNSName->data, name->d.dNSName->length)));
    } else if (name->type == GEN_IPADD && (name->d.ip->length == 4 || name->d.ip->length == 16)) {
      std::array<char, INET6_ADDRSTRLEN> text = {};
      hosts.emplace_back(inet_ntop(name->d.ip->length == 4 ? AF_INET : AF_INET6, name->d.ip->data,
                                   text.data(), text.size()));
    }
  }
  return hosts;
}

}  // namespace keygrove
