#include "service/audit/chain.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/cause.h"
#include "base/crypto/sha256.h"
#include "base/files/folder.h"
#include "base/files/line_file.h"
#include "base/format_version.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr uint64_t kRecordVersion = 1;

// A line's last field: the SHA-256 of all the bytes before it.
std::string HashField(std::string_view hash) { return absl::StrCat(R"(,"hash":")", hash, "\"}"); }

}  // namespace

absl::StatusOr<AuditHead> AuditHead::Parse(std::string_view text) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(absl::StripAsciiWhitespace(text), absl::MaxSplits(':', 1));
  AuditHead head = {0, absl::AsciiStrToLower(parts.second)};
  if (absl::SimpleAtoi(parts.first, &head.number) && head.hash.size() == 64) return head;
  return absl::InvalidArgumentError("a head is NUMBER:HASH, as `keygroved audit verify` prints it");
}

std::string AuditHead::ToText() const { return absl::StrCat(number, ":", hash); }

std::string ChainRecord(const Record& record, AuditHead& head) {
  Record whole = {{"version", kRecordVersion}, {"number", ++head.number}};
  whole.insert(whole.end(), record.begin(), record.end());
  whole.emplace_back("previous", head.hash);
  std::string line = ToJson(whole);
  line.pop_back();
  head.hash = Sha256Hex(AsBytes(line));
  return absl::StrCat(line, HashField(head.hash), "\n");
}

absl::StatusOr<AuditLink> ParseAuditLine(std::string_view line) {
  TextFields fields = ParseJsonObject(line).value_or(TextFields());
  AuditLink link = {{0, fields["previous"]}, {0, fields["hash"]}};
  const std::string ending = HashField(link.own.hash);
  if (!absl::SimpleAtoi(fields["number"], &link.own.number) || !line.ends_with(ending) ||
      Sha256Hex(AsBytes(line.substr(0, line.size() - ending.size()))) != link.own.hash) {
    return absl::DataLossError("the record was changed or is damaged");
  }
  if (fields["version"] != absl::StrCat(kRecordVersion)) return UnknownFormat();
  link.previous.number = link.own.number - 1;
  return link;
}

std::string AuditFileName(uint64_t first_number) {
  return absl::StrCat("audit-", absl::Dec(first_number, absl::kZeroPad16), ".jsonl");
}

bool IsAuditFileName(std::string_view name) {
  uint64_t number = 0;
  return absl::SimpleAtoi(absl::StripSuffix(absl::StripPrefix(name, "audit-"), ".jsonl"),
                          &number) &&
         name == AuditFileName(number);
}

absl::StatusOr<std::vector<std::filesystem::path>> AuditFiles(const std::filesystem::path& folder) {
  KG_ASSIGN_OR_RETURN(const Folder opened, Folder::Open(folder));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, opened.List());
  std::vector<std::filesystem::path> files;
  for (const std::string& name : names) {
    if (IsAuditFileName(name)) files.push_back(folder / name);
  }
  return files;
}

absl::StatusOr<AuditReport> VerifyAudit(const std::filesystem::path& folder, const AuditHead& start,
                                        const std::optional<AuditHead>& kept) {
  KG_ASSIGN_OR_RETURN(const std::vector<std::filesystem::path> files, AuditFiles(folder));
  AuditReport report = {0, start};
  bool found_kept = !kept.has_value() || kept == start;
  const auto check = [&](std::string_view line) -> absl::Status {
    KG_ASSIGN_OR_RETURN(const AuditLink link, ParseAuditLine(line));
    if (link.own.number <= start.number && report.records == 0) return absl::OkStatus();
    if (link.previous != report.head) {
      absl::Status gap = absl::DataLossError(absl::StrCat(
          "record ", link.own.number, " does not follow from record ", report.head.number));
      return report.records == 0 ? WithCause(gap, Cause::kAuditStartsLate) : gap;
    }
    report.head = link.own;
    ++report.records;
    found_kept = found_kept || kept == link.own;
    return absl::OkStatus();
  };
  for (const std::filesystem::path& file : files) {
    KG_ASSIGN_OR_RETURN(const LineFileEnd end, ForEachLine(file, check));
    report.torn_bytes = end.torn_bytes;
    if (end.torn_bytes > 0 && file != files.back()) {
      return AboutFile(file, absl::DataLossError("it ends in the middle of a record"));
    }
  }
  if (found_kept) return report;
  return absl::DataLossError(absl::StrCat(
      "the log ends at record ", report.head.number, " and does not hold the given head, record ",
      kept->number, ": it was ", kept->number > report.head.number ? "truncated" : "rewritten"));
}

}  // namespace keygrove
