#include "service/authority/authority.h"

#include <arpa/inet.h>
#include <openssl/x509v3.h>

#include <array>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/crypto/certificates.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "service/access/identity.h"
#include "service/access/lineage.h"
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

absl::StatusOr<Certificate> DraftLeaf(const PublicHalf& key, std::string_view common_name,
                                      const std::string& other_names, int days) {
  KG_ASSIGN_OR_RETURN(Certificate draft, DraftCertificate(common_name, days));
  X509* x = draft.get();
  if (X509_set_pubkey(x, key.get()) != 1) return OpenSslError("draft a certificate");
  if (!other_names.empty())
    KG_RETURN_IF_ERROR(AddExtension(x, x, NID_subject_alt_name, other_names));
  return draft;
}

absl::StatusOr<Certificate> DraftForCaller(const PublicHalf& key, std::string_view name, int days) {
  if (name.starts_with("spiffe://") && HasOnly(name, ".-_:/") && name.size() <= 2048) {
    return DraftLeaf(key, "caller", absl::StrCat("URI:", name), days);
  }
  if (HasOnly(name, ".-_@ ") && name.size() <= 64 && name != kLocalCaller) {
    return DraftLeaf(key, name, "", days);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("a caller's name is a SPIFFE ID, or up to 64 ASCII letters, digits, spaces and "
                   ".-_@, but not \"",
                   kLocalCaller, "\""));
}

}  // namespace

absl::StatusOr<Certificate> MakeRoot(const std::string& name, const KeyPair& key,
                                     const std::string& purpose) {
  KG_ASSIGN_OR_RETURN(Certificate root, DraftCertificate(name, kAuthorityDays));
  X509* x = root.get();
  if (X509_set_pubkey(x, key.get()) != 1) return OpenSslError("draft a certificate");
  KG_RETURN_IF_ERROR(AddExtension(x, x, NID_basic_constraints, "critical,CA:TRUE,pathlen:0"));
  KG_RETURN_IF_ERROR(AddExtension(x, x, NID_key_usage, "critical,keyCertSign,cRLSign"));
  if (!purpose.empty()) KG_RETURN_IF_ERROR(AddExtension(x, x, NID_ext_key_usage, purpose));
  KG_RETURN_IF_ERROR(Finish(x, x, key));
  return root;
}

absl::Status SignLeaf(X509* draft, const std::string& purpose, const TlsIdentity& authority) {
  X509* issuer = authority.chain.front().get();
  KG_RETURN_IF_ERROR(AddExtension(draft, issuer, NID_basic_constraints, "critical,CA:FALSE"));
  KG_RETURN_IF_ERROR(AddExtension(draft, issuer, NID_key_usage, "critical,digitalSignature"));
  KG_RETURN_IF_ERROR(AddExtension(draft, issuer, NID_ext_key_usage, purpose));
  return Finish(draft, issuer, authority.key);
}

absl::StatusOr<Authority> Authority::Create(TlsKeyType type) {
  KG_ASSIGN_OR_RETURN(KeyPair key, GenerateTlsKey(type));
  return Create(std::move(key));
}

absl::StatusOr<Authority> Authority::Create(KeyPair key) {
  const std::string name =
      absl::StrCat(kAuthorityName, key.public_half().fingerprint().substr(0, 16));
  TlsIdentity identity = {{}, std::move(key)};
  KG_ASSIGN_OR_RETURN(identity.chain.emplace_back(), MakeRoot(name, identity.key));
  return Authority(std::move(identity));
}

absl::StatusOr<Authority> Authority::Read(const ConfigFolder& config,
                                          const std::filesystem::path& key_file,
                                          ByteView passphrase) {
  KG_ASSIGN_OR_RETURN(std::vector<Certificate> roots, ReadCertificates(config.authority()));
  KG_ASSIGN_OR_RETURN(KeyPair key, KeyPair::Read(key_file, KeyUse::kTls, passphrase));
  const Certificate* own = CertificateOf(key, roots);
  if (own == nullptr) {
    return Refused(absl::StrCat(Shown(key_file), " is not the key of ", Shown(config.authority())));
  }
  if (const absl::Status valid = CheckIsValidNow(own->get()); !valid.ok()) {
    return AboutFile(config.authority(), valid);
  }
  TlsIdentity identity = {{}, std::move(key)};
  identity.chain.push_back(std::move(roots[own - roots.data()]));
  return Authority(std::move(identity));
}

absl::StatusOr<Certificate> Authority::IssueForServer(const PublicHalf& key,
                                                      const std::vector<std::string>& hosts,
                                                      int days) const {
  std::vector<std::string> names;
  for (const std::string& host : std::set(hosts.begin(), hosts.end())) {
    KG_ASSIGN_OR_RETURN(names.emplace_back(), AlternativeName(host));
  }
  KG_ASSIGN_OR_RETURN(Certificate draft,
                      DraftLeaf(key, "keygroved", absl::StrJoin(names, ","), days));
  KG_RETURN_IF_ERROR(SignLeaf(draft.get(), "serverAuth", identity_));
  return draft;
}

absl::StatusOr<Certificate> Authority::IssueForCaller(const PublicHalf& key, std::string_view name,
                                                      int days, absl::Time revoked,
                                                      const Fingerprints& anchors) const {
  KG_ASSIGN_OR_RETURN(Certificate draft, DraftForCaller(key, name, days));
  if (!Outlive(revoked, draft.get())) return OpenSslError("draft a certificate");
  KG_RETURN_IF_ERROR(NoteAnchors(draft.get(), anchors));
  KG_RETURN_IF_ERROR(SignLeaf(draft.get(), "clientAuth", identity_));
  return draft;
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
