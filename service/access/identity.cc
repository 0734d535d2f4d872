#include "service/access/identity.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "rpc/anchors.h"
#include "service/access/lineage.h"
#include "service/access/policy.h"
#include "service/access/serial_number.h"

namespace keygrove {
namespace {

constexpr std::string_view kSpiffePrefix = "spiffe://";

std::vector<std::string> SpiffeIdsOf(const X509* certificate) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> ids;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(names.get(), i);
    if (name->type != GEN_URI) continue;
    const std::string_view uri = AsText(BytesOf(name->d.uniformResourceIdentifier));
    if (uri.starts_with(kSpiffePrefix)) ids.emplace_back(uri);
  }
  return ids;
}

std::vector<std::string> AttributesOf(const X509* certificate, int nid) {
  const X509_NAME* subject = X509_get_subject_name(certificate);
  std::vector<std::string> names;
  for (int at = -1; (at = X509_NAME_get_index_by_NID(subject, nid, at)) >= 0;) {
    uint8_t* text = nullptr;
    const int size =
        ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
    names.emplace_back(AsText(ByteView(text, std::max(size, 0))));
    OPENSSL_free(text);
  }
  return names;
}

bool NotesOneOf(const X509* certificate, absl::Span<const Certificate> roots) {
  const Fingerprints noted = AnchorsNotedIn(certificate);
  return std::ranges::any_of(AnchorList(roots).fingerprints(),
                             [&](const std::string& root) { return noted.contains(root); });
}

void FreeBorrowing(STACK_OF(X509) * stack) { sk_X509_free(stack); }

bool IsRevoked(X509* certificate, absl::Span<const RevocationList> revocations) {
  return std::ranges::any_of(revocations, [&](const RevocationList& list) {
    X509_REVOKED* entry = nullptr;
    return X509_CRL_get0_by_cert(list.get(), &entry, certificate) == 1;
  });
}

}  // namespace

absl::StatusOr<std::string> CallerNameOf(const X509* certificate) {
  std::vector<std::string> names = SpiffeIdsOf(certificate);
  if (names.empty()) {
    names = AttributesOf(certificate, NID_commonName);
    if (names.size() == 1 && (names[0] == kLocalCaller || names[0].starts_with(kSpiffePrefix))) {
      return absl::UnauthenticatedError("the certificate's common name is a reserved one");
    }
  }
  if (names.size() == 1) return names.front();
  return absl::UnauthenticatedError("a certificate needs one SPIFFE ID, or else one common name");
}

std::string QualifierAfterRevocation(absl::Time until) {
  return absl::StrCat("after revocation ", absl::ToUnixSeconds(until));
}

std::string SerialOf(const X509* certificate) {
  return SerialText(X509_get0_serialNumber(certificate));
}

absl::Status CheckClientChain(absl::Span<const Certificate> chain, const Authorities& authorities,
                              absl::Span<const RevocationList> revocations,
                              const RevokedSet& ever_revoked) {
  using Stack = Owned<STACK_OF(X509), FreeBorrowing>;
  const Stack untrusted(sk_X509_new_null());
  const Stack trusted(sk_X509_new_null());
  for (const Certificate& each : chain) sk_X509_push(untrusted.get(), each.get());
  for (const Certificate& each : authorities.roots) sk_X509_push(trusted.get(), each.get());
  if (IsRenewal(chain.front().get()) && NotesOneOf(chain.front().get(), authorities.own_roots())) {
    for (const Certificate& each : authorities.renewers) sk_X509_push(trusted.get(), each.get());
  }
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> context(X509_STORE_CTX_new());
  if (context == nullptr ||
      X509_STORE_CTX_init(context.get(), nullptr, chain.front().get(), untrusted.get()) != 1 ||
      X509_STORE_CTX_set_purpose(context.get(), X509_PURPOSE_SSL_CLIENT) != 1) {
    return OpenSslError("check a certificate");
  }
  X509_STORE_CTX_set0_trusted_stack(context.get(), trusted.get());
  const int verdict = X509_verify_cert(context.get());
  if (verdict < 0) return OpenSslError("check a certificate");
  if (verdict != 1) {
    ERR_clear_error();
    return absl::UnauthenticatedError(
        absl::StrCat("the certificate is not valid: ",
                     X509_verify_cert_error_string(X509_STORE_CTX_get_error(context.get()))));
  }
  const STACK_OF(X509)* path = X509_STORE_CTX_get0_chain(context.get());
  for (int i = 0; i < sk_X509_num(path); ++i) {
    X509* certificate = sk_X509_value(path, i);
    if (IsRevoked(certificate, revocations) || ever_revoked.Contains(certificate)) {
      return absl::UnauthenticatedError("the certificate is revoked");
    }
  }
  const X509* own = chain.front().get();
  KG_ASSIGN_OR_RETURN(const std::string name, CallerNameOf(own));
  const absl::Time until = ever_revoked.NameRevokedUntil(name);
  if (StartOf(own) <= until &&
      AttributesOf(own, NID_dnQualifier) != std::vector{QualifierAfterRevocation(until)}) {
    return absl::UnauthenticatedError("the certificate is revoked");
  }
  return absl::OkStatus();
}

}  // namespace keygrove
