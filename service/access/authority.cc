#include "service/access/authority.h"

#include <arpa/inet.h>
#include <openssl/x509v3.h>

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/certificates.h"
#include "base/file_io.h"
#include "base/status_macros.h"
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

absl::StatusOr<Certificate> Authority::Issue(const PublicHalf& key, std::string_view common_name,
                                             const std::string& purpose,
                                             const std::string& other_names, int days) const {
  KG_ASSIGN_OR_RETURN(Certificate certificate, DraftCertificate(common_name, days));
  X509* x = certificate.get();
  X509* issuer = identity_.chain.front().get();
  if (X509_set_pubkey(x, key.get()) != 1) return OpenSslError("draft a certificate");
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
  return Issue(key, "keygroved", "serverAuth", absl::StrJoin(names, ","), days);
}

absl::StatusOr<Certificate> Authority::IssueForCaller(const PublicHalf& key, std::string_view name,
                                                      int days) const {
  if (name.starts_with("spiffe://") && HasOnly(name, ".-_:/") && name.size() <= 2048) {
    return Issue(key, "caller", "clientAuth", absl::StrCat("URI:", name), days);
  }
  if (HasOnly(name, ".-_@ ") && name.size() <= 64 && name != kLocalCaller) {
    return Issue(key, name, "clientAuth", "", days);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("a caller's name is a SPIFFE ID, or up to 64 ASCII letters, digits, spaces and "
                   ".-_@, but not \"",
                   kLocalCaller, "\""));
}

absl::StatusOr<std::string> Authority::Revoke(X509* certificate,
                                              absl::Span<const RevocationList> lists) const {
  const X509_NAME* name = X509_get_subject_name(identity_.chain.front().get());
  if (X509_verify(certificate, identity_.key.get()) != 1) {
    return Refused("this server's authority did not issue that certificate");
  }
  const RevocationList own(X509_CRL_new());
  const Owned<ASN1_TIME, ASN1_TIME_free> now(X509_gmtime_adj(nullptr, 0));
  const auto add = [&](X509_REVOKED* entry) {
    return X509_CRL_add0_revoked(own.get(), entry) == 1;
  };
  X509_REVOKED* newest = X509_REVOKED_new();
  bool ok = own != nullptr && newest != nullptr && add(newest) &&
            X509_REVOKED_set_serialNumber(newest, X509_get_serialNumber(certificate)) == 1 &&
            X509_REVOKED_set_revocationDate(newest, now.get()) == 1;
  std::string pem;
  for (const RevocationList& list : lists) {
    if (X509_NAME_cmp(X509_CRL_get_issuer(list.get()), name) != 0) {
      pem += ToPem("X509 CRL", ToDer(i2d_X509_CRL, list.get()));
      continue;
    }
    const STACK_OF(X509_REVOKED)* entries = X509_CRL_get_REVOKED(list.get());
    for (int i = 0; i < sk_X509_REVOKED_num(entries); ++i) {
      const X509_REVOKED* entry = sk_X509_REVOKED_value(entries, i);
      const bool is_repeat = ASN1_INTEGER_cmp(X509_REVOKED_get0_serialNumber(entry),
                                              X509_get0_serialNumber(certificate)) == 0;
      ok = ok && (is_repeat || add(X509_REVOKED_dup(entry)));
    }
  }
  ok = ok && X509_CRL_set_version(own.get(), X509_CRL_VERSION_2) == 1 &&
       X509_CRL_set_issuer_name(own.get(), name) == 1 &&
       X509_CRL_set1_lastUpdate(own.get(), now.get()) == 1 && X509_CRL_sort(own.get()) == 1 &&
       X509_CRL_sign(own.get(), identity_.key.get(), nullptr) > 0;
  if (!ok) return OpenSslError("sign a revocation list");
  return pem + ToPem("X509 CRL", ToDer(i2d_X509_CRL, own.get()));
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
