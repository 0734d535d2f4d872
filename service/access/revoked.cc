#include "service/access/revoked.h"

#include <openssl/x509v3.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/file_io.h"
#include "base/sha256.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr std::string_view kRevokedHeader = "keygrove revoked 1\n";
constexpr std::string_view kRevokedFooter = "end\n";
constexpr std::string_view kHoldSuffix = " hold";
constexpr size_t kMaxRevokedFileSize = size_t{1} << 30;

std::string RevokedLine(const X509_NAME* issuer, const ASN1_INTEGER* serial) {
  const ByteView number(ASN1_STRING_get0_data(serial), ASN1_STRING_length(serial));
  return absl::StrCat(Sha256Hex(ToDer(i2d_X509_NAME, issuer)), " ", ToHex(number));
}

bool IsRevokedLine(std::string_view line) {
  const std::vector<std::string_view> parts =
      absl::StrSplit(absl::StripSuffix(line, kHoldSuffix), ' ');
  return parts.size() == 2 && parts[0].size() == 64 &&
         std::ranges::all_of(parts[0], absl::ascii_isxdigit) &&
         std::ranges::all_of(parts[1], absl::ascii_isxdigit);
}

int64_t ReasonOf(const X509_REVOKED* entry) {
  const Owned<ASN1_ENUMERATED, ASN1_ENUMERATED_free> reason(static_cast<ASN1_ENUMERATED*>(
      X509_REVOKED_get_ext_d2i(entry, NID_crl_reason, nullptr, nullptr)));
  return reason == nullptr ? CRL_REASON_NONE : ASN1_ENUMERATED_get(reason.get());
}

}  // namespace

absl::StatusOr<RevokedSet> RevokedSet::Read(const std::filesystem::path& path) {
  RevokedSet set;
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
  if (!exists) return set;
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxRevokedFileSize));
  std::string_view text = AsText(file.Reveal());
  if (absl::ConsumePrefix(&text, kRevokedHeader) && absl::ConsumeSuffix(&text, kRevokedFooter)) {
    for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
      set.lines_.emplace(line);
    }
    if (std::ranges::all_of(set.lines_, IsRevokedLine)) return set;
  }
  return AboutFile(path, absl::InvalidArgumentError("it is damaged, or from a newer release"));
}

absl::Status RevokedSet::Write(const std::filesystem::path& path) const {
  std::string text(kRevokedHeader);
  for (const std::string& line : lines_) absl::StrAppend(&text, line, "\n");
  text += kRevokedFooter;
  return ReplaceFile(path, AsBytes(text), 0644);
}

void RevokedSet::Add(const RevokedSet& other) {
  lines_.insert(other.lines_.begin(), other.lines_.end());
}

void RevokedSet::Add(absl::Span<const RevocationList> lists) {
  std::erase_if(lines_, [](const std::string& line) { return line.ends_with(kHoldSuffix); });
  for (const RevocationList& list : lists) {
    const STACK_OF(X509_REVOKED)* entries = X509_CRL_get_REVOKED(list.get());
    for (int i = 0; i < sk_X509_REVOKED_num(entries); ++i) {
      const X509_REVOKED* entry = sk_X509_REVOKED_value(entries, i);
      const int64_t reason = ReasonOf(entry);
      if (reason == CRL_REASON_REMOVE_FROM_CRL) continue;
      lines_.insert(absl::StrCat(
          RevokedLine(X509_CRL_get_issuer(list.get()), X509_REVOKED_get0_serialNumber(entry)),
          reason == CRL_REASON_CERTIFICATE_HOLD ? kHoldSuffix : ""));
    }
  }
}

bool RevokedSet::Contains(const X509* certificate) const {
  if (empty()) return false;
  const std::string line =
      RevokedLine(X509_get_issuer_name(certificate), X509_get0_serialNumber(certificate));
  return lines_.contains(line) || lines_.contains(absl::StrCat(line, kHoldSuffix));
}

}  // namespace keygrove
