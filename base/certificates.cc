#include "base/certificates.h"

#include <openssl/bn.h>
#include <openssl/x509v3.h>

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/file_io.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// Other machines' clocks may be behind.
constexpr int kBackdatingSeconds = 300;

absl::Status AddNamePart(X509_NAME* name, const std::string& field, std::string_view value) {
  if (X509_NAME_add_entry_by_txt(name, field.c_str(), MBSTRING_UTF8, AsBytes(value).data(),
                                 value.size(), /*loc=*/-1, /*set=*/0) == 1) {
    return absl::OkStatus();
  }
  return Refused(absl::StrCat("a certificate's name cannot have ", Shown(field), "=\"",
                              Shown(value),
                              "\": the field is unknown, or its value is empty or too long"));
}

absl::Status FillName(X509_NAME* name, std::string_view subject) {
  if (!absl::StrContains(subject, '=')) return AddNamePart(name, "CN", subject);
  const char separator = absl::ConsumePrefix(&subject, "/") ? '/' : ',';
  std::vector<std::string> parts;
  for (const std::string_view piece : absl::StrSplit(subject, separator)) {
    // As in "O=Example, Inc.".
    if (!absl::StrContains(piece, '=') && !parts.empty()) {
      absl::StrAppend(&parts.back(), std::string(1, separator), piece);
    } else {
      parts.emplace_back(piece);
    }
  }
  for (const std::string& part : parts) {
    const std::pair<std::string_view, std::string_view> halves =
        absl::StrSplit(part, absl::MaxSplits('=', 1));
    KG_RETURN_IF_ERROR(AddNamePart(name, std::string(absl::StripAsciiWhitespace(halves.first)),
                                   absl::StripAsciiWhitespace(halves.second)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Certificate> DraftCertificate(std::string_view subject, int days) {
  Certificate draft(X509_new());
  const Owned<X509_NAME, X509_NAME_free> name(X509_NAME_new());
  const Owned<BIGNUM, BN_free> serial(BN_new());
  if (draft == nullptr || name == nullptr || serial == nullptr) return OpenSslError("allocate");
  KG_RETURN_IF_ERROR(FillName(name.get(), subject));
  X509* x = draft.get();
  if (X509_set_version(x, X509_VERSION_3) != 1 ||
      BN_rand(serial.get(), /*bits=*/127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) != 1 ||
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(x)) == nullptr ||
      X509_set_subject_name(x, name.get()) != 1 || X509_set_issuer_name(x, name.get()) != 1 ||
      X509_gmtime_adj(X509_getm_notBefore(x), -kBackdatingSeconds) == nullptr ||
      X509_time_adj_ex(X509_getm_notAfter(x), days, 0, nullptr) == nullptr) {
    return OpenSslError("draft a certificate");
  }
  return draft;
}

absl::Status AddExtension(X509* certificate, X509* issuer, int nid, const std::string& value) {
  X509V3_CTX context = {};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_nconf_nid(nullptr, &context, nid, value.c_str()));
  if (extension != nullptr && X509_add_ext(certificate, extension.get(), /*loc=*/-1) == 1) {
    return absl::OkStatus();
  }
  return OpenSslError(absl::StrCat("add the extension ", OBJ_nid2sn(nid)));
}

}  // namespace keygrove
