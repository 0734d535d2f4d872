#include "service/audit/audit_end.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "base/files/folder.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

struct OuterLines {
  std::string first;
  std::string last;
  LineFileEnd bytes;
};

absl::StatusOr<OuterLines> ReadOuterLines(const std::filesystem::path& file) {
  OuterLines lines;
  const auto take = [&](std::string_view line) {
    if (lines.first.empty()) lines.first = line;
    lines.last = line;
    return absl::OkStatus();
  };
  KG_ASSIGN_OR_RETURN(lines.bytes, ForEachLine(file, take));
  return lines;
}

absl::Status NotOfTheChain(const std::filesystem::path& file) {
  return AboutFile(file, absl::InvalidArgumentError(
                             "it does not continue the audit log; if it is a copy, move it away"));
}

// `before` is unknown if the older files were archived.
absl::StatusOr<AuditEnd> EndOfFile(const std::filesystem::path& file,
                                   const std::optional<AuditHead>& before) {
  KG_ASSIGN_OR_RETURN(const OuterLines lines, ReadOuterLines(file));
  AuditHead start = before.value_or(AuditHead());
  AuditHead head = start;
  if (lines.bytes.whole_bytes > 0) {
    const absl::StatusOr<AuditLink> last = ParseAuditLine(lines.last);
    if (!last.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          Shown(file), ": its last line cannot be continued: ", last.status().message()));
    }
    const absl::StatusOr<AuditLink> first = ParseAuditLine(lines.first);
    if (!first.ok() || (before.has_value() && first->previous != start)) return NotOfTheChain(file);
    start = first->previous;
    head = last->own;
  }
  if (file.filename() != AuditFileName(start.number + 1)) return NotOfTheChain(file);
  return AuditEnd{file, lines.bytes, head};
}

// The first release wrote to whichever audit-*.jsonl sorted last. Passing over such a file would
// fork the chain, and drop its records from the log.
absl::Status CheckNoOtherFileIsAhead(const std::filesystem::path& folder, const AuditHead& head) {
  KG_ASSIGN_OR_RETURN(const Folder opened, Folder::Open(folder));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, opened.List());
  for (const std::string& name : names) {
    if (!name.starts_with("audit-") || !name.ends_with(".jsonl") || IsAuditFileName(name)) continue;
    KG_ASSIGN_OR_RETURN(const OuterLines lines, ReadOuterLines(folder / name));
    if (const auto last = ParseAuditLine(lines.last); last.ok() && last->own.number > head.number) {
      return AboutFile(folder / name,
                       absl::InvalidArgumentError(
                           "it has later records than the audit log; give it the name of the file "
                           "that it continues, or move it away"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<AuditEnd> FindAuditEnd(const std::filesystem::path& folder) {
  KG_ASSIGN_OR_RETURN(const std::vector<std::filesystem::path> files, AuditFiles(folder));
  AuditEnd end = {folder / AuditFileName(1), {}, {}};
  std::optional<AuditHead> before;
  for (size_t i = files.size() - std::min<size_t>(files.size(), 2); i < files.size(); ++i) {
    KG_ASSIGN_OR_RETURN(end, EndOfFile(files[i], before));
    before = end.head;
  }
  KG_RETURN_IF_ERROR(CheckNoOtherFileIsAhead(folder, end.head));
  return end;
}

}  // namespace keygrove
