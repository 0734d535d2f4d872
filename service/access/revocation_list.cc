#include "service/access/revocation_list.h"

#include <openssl/x509v3.h>

#include <array>
#include <map>

#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "service/access/serial_number.h"

namespace keygrove {
namespace {

using ListEntry = Owned<X509_REVOKED, X509_REVOKED_free>;
using BigNumber = Owned<BIGNUM, BN_free>;

// Section 5.2.3. Following the clock keeps the number growing when the last list has been lost.
bool AddListNumber(X509_CRL* list, const std::vector<X509_CRL*>& earlier) {
  const BigNumber next(BN_new());
  bool ok = next != nullptr && BN_set_word(next.get(), absl::ToUnixMillis(absl::Now())) == 1;
  for (const X509_CRL* each : earlier) {
    const SerialNumber encoded(
        static_cast<ASN1_INTEGER*>(X509_CRL_get_ext_d2i(each, NID_crl_number, nullptr, nullptr)));
    if (encoded == nullptr) continue;
    const BigNumber last(ASN1_INTEGER_to_BN(encoded.get(), nullptr));
    ok =
        ok && last != nullptr &&
        (BN_cmp(next.get(), last.get()) > 0 || BN_add(next.get(), last.get(), BN_value_one()) == 1);
  }
  const SerialNumber number(ok ? BN_to_ASN1_INTEGER(next.get(), nullptr) : nullptr);
  return number != nullptr && X509_CRL_add1_ext_i2d(list, NID_crl_number, number.get(), 0, 0) == 1;
}

// Section 5.2.1. An authority with no identifier of its own gets the usual one of section 4.2.1.2.
bool AddAuthorityKeyId(X509_CRL* list, X509* authority) {
  std::array<uint8_t, EVP_MAX_MD_SIZE> digest = {};
  unsigned size = 0;
  if (X509_pubkey_digest(authority, EVP_sha1(), digest.data(), &size) != 1) return false;
  const ASN1_OCTET_STRING* own = X509_get0_subject_key_id(authority);
  const ByteView bytes = own == nullptr
                             ? ByteView(digest.data(), size)
                             : ByteView(ASN1_STRING_get0_data(own), ASN1_STRING_length(own));
  const Owned<AUTHORITY_KEYID, AUTHORITY_KEYID_free> id(AUTHORITY_KEYID_new());
  if (id == nullptr) return false;
  id->keyid = ASN1_OCTET_STRING_new();
  return id->keyid != nullptr &&
         ASN1_OCTET_STRING_set(id->keyid, bytes.data(), bytes.size()) == 1 &&
         X509_CRL_add1_ext_i2d(list, NID_authority_key_identifier, id.get(), 0, 0) == 1;
}

absl::StatusOr<ListEntry> NewEntry(const std::string& serial, ASN1_TIME* now) {
  KG_ASSIGN_OR_RETURN(const SerialNumber number, ParseSerialNumber(serial));
  ListEntry entry(X509_REVOKED_new());
  if (entry == nullptr || X509_REVOKED_set_serialNumber(entry.get(), number.get()) != 1 ||
      X509_REVOKED_set_revocationDate(entry.get(), now) != 1) {
    return OpenSslError("draft a revocation list");
  }
  return entry;
}

// An earlier entry keeps its date and its reason, unless it may be lifted and now is for good.
absl::StatusOr<std::map<std::string, ListEntry>> EntriesFor(const std::vector<X509_CRL*>& earlier,
                                                            const std::set<std::string>& serials,
                                                            ASN1_TIME* now) {
  std::map<std::string, ListEntry> entries;
  for (X509_CRL* list : earlier) {
    const STACK_OF(X509_REVOKED)* old = X509_CRL_get_REVOKED(list);
    for (int i = 0; i < sk_X509_REVOKED_num(old); ++i) {
      const X509_REVOKED* entry = sk_X509_REVOKED_value(old, i);
      const std::string serial = SerialText(X509_REVOKED_get0_serialNumber(entry));
      const int64_t reason = ReasonOf(entry);
      const bool is_final =
          reason != CRL_REASON_CERTIFICATE_HOLD && reason != CRL_REASON_REMOVE_FROM_CRL;
      if (is_final || !serials.contains(serial)) entries[serial].reset(X509_REVOKED_dup(entry));
    }
  }
  for (const std::string& serial : serials) {
    if (entries.contains(serial)) continue;
    KG_ASSIGN_OR_RETURN(entries[serial], NewEntry(serial, now));
  }
  return entries;
}

}  // namespace

int64_t ReasonOf(const X509_REVOKED* entry) {
  const Owned<ASN1_ENUMERATED, ASN1_ENUMERATED_free> reason(static_cast<ASN1_ENUMERATED*>(
      X509_REVOKED_get_ext_d2i(entry, NID_crl_reason, nullptr, nullptr)));
  return reason == nullptr ? CRL_REASON_NONE : ASN1_ENUMERATED_get(reason.get());
}

absl::StatusOr<std::string> ExtendRevocationLists(const TlsIdentity& authority,
                                                  absl::Span<const RevocationList> lists,
                                                  const std::set<std::string>& serials) {
  X509* root = authority.chain.front().get();
  const X509_NAME* name = X509_get_subject_name(root);
  std::string pem;
  std::vector<X509_CRL*> earlier;
  for (const RevocationList& list : lists) {
    if (X509_NAME_cmp(X509_CRL_get_issuer(list.get()), name) == 0) {
      earlier.push_back(list.get());
    } else {
      pem += ToPem("X509 CRL", ToDer(i2d_X509_CRL, list.get()));
    }
  }
  const RevocationList own(X509_CRL_new());
  const Owned<ASN1_TIME, ASN1_TIME_free> now(X509_gmtime_adj(nullptr, 0));
  if (own == nullptr || now == nullptr) return OpenSslError("draft a revocation list");
  KG_ASSIGN_OR_RETURN(auto entries, EntriesFor(earlier, serials, now.get()));
  bool ok = true;
  for (auto& [serial, entry] : entries) {
    ok = ok && entry != nullptr && X509_CRL_add0_revoked(own.get(), entry.release()) == 1;
  }
  // Nothing issues lists on a schedule, so any earlier nextUpdate would make other programs that
  // read this one refuse every certificate from that day on.
  ok = ok && X509_CRL_set_version(own.get(), X509_CRL_VERSION_2) == 1 &&
       X509_CRL_set_issuer_name(own.get(), name) == 1 &&
       X509_CRL_set1_lastUpdate(own.get(), now.get()) == 1 &&
       X509_CRL_set1_nextUpdate(own.get(), X509_get0_notAfter(root)) == 1 &&
       AddAuthorityKeyId(own.get(), root) && AddListNumber(own.get(), earlier) &&
       X509_CRL_sort(own.get()) == 1 && X509_CRL_sign(own.get(), authority.key.get(), nullptr) > 0;
  if (!ok) return OpenSslError("sign a revocation list");
  return pem + ToPem("X509 CRL", ToDer(i2d_X509_CRL, own.get()));
}

}  // namespace keygrove
