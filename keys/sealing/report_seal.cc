#include "keys/sealing/report_seal.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/crypto/sha256.h"
#include "base/files/file_io.h"
#include "base/format_version.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "keys/sealing/signed_statement.h"

namespace keygrove {
namespace {

constexpr uint64_t kReportVersion = 1;
constexpr std::string_view kReportContext = "keygrove report 1";
constexpr size_t kLargestReport = size_t{1} << 30;

std::string LastLine(std::string_view lines, const SignedStatement& proof) {
  return proof.Line(
      {{"record", "seal"}, {"version", kReportVersion}, {"sha256", Sha256Hex(AsBytes(lines))}});
}

// Before a file of any size is read whole.
absl::Status CheckStartsLikeReport(const std::filesystem::path& path) {
  const Descriptor file = OpenAt(AT_FDCWD, path.c_str(), O_RDONLY);
  std::array<uint8_t, 64> start = {};
  const ssize_t size = file.valid() ? read(file.get(), start.data(), start.size()) : -1;
  if (size < 0) return FileError("read", path);
  const absl::StatusOr<SecretBytes> text =
      TextDecoder().Decode(ByteView(start).first(size), /*is_last=*/false);
  if (!text.ok()) return AboutFile(path, text.status());
  if (AsText(text->Reveal()).starts_with(R"({"record":"request")")) return absl::OkStatus();
  return AboutFile(
      path, absl::InvalidArgumentError("this is neither a fleet's folder nor a report of `gen`"));
}

absl::StatusOr<CheckedReport> CheckReportText(std::string_view text, const Trust& trust) {
  const std::string_view lines = text.substr(0, text.rfind('\n') + 1);
  const std::string_view last = text.substr(lines.size());
  TextFields seal = ParseJsonObject(last).value_or(TextFields());
  KG_RETURN_IF_ERROR(CheckFormatVersion(seal["version"], kReportVersion));
  const SignedStatement proof = SignedStatement::From(seal);
  if (LastLine(lines, proof) != absl::StrCat(last, "\n")) {
    return absl::DataLossError("it was changed or cut short");
  }
  KG_RETURN_IF_ERROR(proof.Check(kReportContext, lines));
  CheckedReport checked = {static_cast<uint64_t>(std::ranges::count(lines, '\n') - 1),
                           proof.issuer.has_value() ? proof.issuer->fingerprint() : "",
                           {}};
  for (const std::string_view line : absl::StrSplit(lines, '\n')) {
    TextFields fields = ParseJsonObject(line).value_or(TextFields());
    if (fields["record"] == "key") checked.public_keys[fields["name"]] = fields["public_key"];
  }
  KG_RETURN_IF_ERROR(trust.Accepts(checked.issuer));
  return checked;
}

}  // namespace

absl::StatusOr<std::string> SealOfReport(std::string_view lines,
                                         const std::optional<KeyPair>& issuer) {
  KG_ASSIGN_OR_RETURN(const auto proof, SignedStatement::Sign(issuer, kReportContext, lines));
  return LastLine(lines, proof);
}

absl::StatusOr<CheckedReport> CheckReport(const std::filesystem::path& path, const Trust& trust) {
  KG_RETURN_IF_ERROR(CheckStartsLikeReport(path));
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kLargestReport));
  // A report is filed away, and may come back with another system's encoding and line endings.
  const absl::StatusOr<SecretBytes> decoded = ToUtf8(file.Reveal());
  if (!decoded.ok()) return AboutFile(path, decoded.status());
  const std::string text = absl::StrReplaceAll(AsText(decoded->Reveal()), {{"\r\n", "\n"}});
  const absl::StatusOr<CheckedReport> checked =
      CheckReportText(absl::StripTrailingAsciiWhitespace(text), trust);
  return checked.ok() ? checked : AboutFile(path, checked.status());
}

}  // namespace keygrove
