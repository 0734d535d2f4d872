#include "service/access/revoked.h"

#include <openssl/x509v3.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/crypto/sha256.h"
#include "base/files/staged_file.h"
#include "base/format_version.h"
#include "base/status_macros.h"
#include "service/access/lineage.h"
#include "service/access/revocation_list.h"
#include "service/access/serial_number.h"

namespace keygrove {
namespace {

constexpr std::string_view kRevokedHeader = "keygrove revoked 1\n";
// Written only if there are names, which an older server must refuse rather than pass over.
constexpr std::string_view kHeaderWithNames = "keygrove revoked 2\n";
constexpr std::string_view kRevokedFooter = "end\n";
constexpr std::string_view kHoldSuffix = " hold";
constexpr size_t kMaxRevokedFileSize = size_t{1} << 30;

std::string LineStartOf(const X509_NAME* issuer) {
  return Sha256Hex(ToDer(i2d_X509_NAME, issuer)) + " ";
}

std::string RevokedLine(const X509_NAME* issuer, const ASN1_INTEGER* serial) {
  return LineStartOf(issuer) + SerialText(serial);
}

bool IsRevokedLine(std::string_view line) {
  const std::vector<std::string_view> parts =
      absl::StrSplit(absl::StripSuffix(line, kHoldSuffix), ' ');
  return parts.size() == 2 && parts[0].size() == 64 &&
         std::ranges::all_of(parts[0], absl::ascii_isxdigit) &&
         std::ranges::all_of(parts[1], absl::ascii_isxdigit);
}

}  // namespace

absl::StatusOr<RevokedSet> RevokedSet::Read(const std::filesystem::path& path) {
  RevokedSet set;
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
  if (!exists) return set;
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxRevokedFileSize));
  std::string_view text = AsText(file.Reveal());
  bool is_whole = (absl::ConsumePrefix(&text, kRevokedHeader) ||
                   absl::ConsumePrefix(&text, kHeaderWithNames)) &&
                  absl::ConsumeSuffix(&text, kRevokedFooter);
  for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    is_whole = is_whole && set.AddLine(line);
  }
  if (is_whole) return set;
  return AboutFile(path, UnknownFormat());
}

bool RevokedSet::AddLine(std::string_view line) {
  const std::vector<std::string_view> parts = absl::StrSplit(line, ' ');
  if (parts.front() != "name") {
    lines_.emplace(line);
    return IsRevokedLine(line);
  }
  std::string name;
  int64_t seconds = 0;
  if (parts.size() != 3 || !absl::HexStringToBytes(parts[1], &name) ||
      !absl::SimpleAtoi(parts[2], &seconds)) {
    return false;
  }
  AddName(name, absl::FromUnixSeconds(seconds));
  return true;
}

std::set<std::string> RevokedSet::Lines() const {
  std::set<std::string> lines = lines_;
  for (const auto& [name, seconds] : names_) {
    lines.insert(absl::StrCat("name ", ToHex(AsBytes(name)), " ", seconds));
  }
  return lines;
}

absl::Status RevokedSet::Write(const std::filesystem::path& path) const {
  std::string text(names_.empty() ? kRevokedHeader : kHeaderWithNames);
  for (const std::string& line : Lines()) absl::StrAppend(&text, line, "\n");
  text += kRevokedFooter;
  return ReplaceFile(path, AsBytes(text), 0644);
}

void RevokedSet::Add(const RevokedSet& other) {
  lines_.insert(other.lines_.begin(), other.lines_.end());
  for (const auto& [name, seconds] : other.names_) AddName(name, absl::FromUnixSeconds(seconds));
}

void RevokedSet::AddName(const std::string& name, absl::Time until) {
  names_[name] = absl::ToUnixSeconds(std::max(until, NameRevokedUntil(name)));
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

absl::Time RevokedSet::NameRevokedUntil(std::string_view name) const {
  const auto entry = names_.find(name);
  return entry == names_.end() ? absl::InfinitePast() : absl::FromUnixSeconds(entry->second);
}

std::vector<std::string> RevokedSet::SerialsOf(const X509_NAME* issuer) const {
  const std::string start = LineStartOf(issuer);
  std::vector<std::string> serials;
  for (const std::string& line : lines_) {
    if (line.starts_with(start) && !line.ends_with(kHoldSuffix))
      serials.push_back(line.substr(start.size()));
  }
  return serials;
}

bool RevokedSet::Contains(const X509* certificate) const {
  if (empty()) return false;
  const std::string line =
      RevokedLine(X509_get_issuer_name(certificate), X509_get0_serialNumber(certificate));
  if (lines_.contains(line) || lines_.contains(absl::StrCat(line, kHoldSuffix))) return true;
  const std::string lineage = LineageOf(certificate);
  for (auto next = lines_.begin(); !lineage.empty() && next != lines_.end();) {
    const std::string issuer = next->substr(0, next->find(' '));
    const std::string start = absl::StrCat(issuer, " ", lineage);
    const auto found = lines_.lower_bound(start);
    if (found != lines_.end() && found->starts_with(start)) return true;
    next = lines_.lower_bound(issuer + "!");  // Which sorts after the space.
  }
  return false;
}

}  // namespace keygrove
