#include "fleet/manifest/recipients.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/crypto/sha256.h"
#include "base/files/parallel_files.h"
#include "base/format_version.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "fleet/devices/random_access_file.h"
#include "fleet/manifest/sharing.h"

namespace keygrove {
namespace {

constexpr uint64_t kRecipientsVersion = 1;
// That of ML-KEM-1024 has 2,229 bytes.
constexpr size_t kLongestRecipientLine = 4096;

struct ListedRecipient {
  static ListedRecipient Of(std::string der) {
    std::string fingerprint = Sha256Hex(AsBytes(der));
    return {std::move(fingerprint), std::move(der)};
  }

  static absl::StatusOr<ListedRecipient> Parse(std::string_view line) {
    TextFields fields = ParseJsonObject(line).value_or(TextFields());
    KG_RETURN_IF_ERROR(CheckFormatVersion(fields["version"], kRecipientsVersion));
    if (std::string der; absl::Base64Unescape(fields["public_key"], &der)) {
      ListedRecipient recipient = Of(std::move(der));
      if (recipient.ToLine() == absl::StrCat(line, "\n")) return recipient;
    }
    return absl::DataLossError(
        "it is damaged; delete the file, and `keygrove provision` writes it again from the list");
  }

  std::string ToLine() const {
    return ToJson({{"fingerprint", fingerprint},
                   {"public_key", absl::Base64Escape(der)},
                   {"version", kRecipientsVersion}}) +
           "\n";
  }

  std::string fingerprint;
  std::string der;
};

absl::StatusOr<LineFileEnd> ForEachRecipient(
    const std::filesystem::path& fleet,
    absl::FunctionRef<absl::Status(std::string_view, ListedRecipient&)> take) {
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(fleet / kRecipientsFile));
  if (!exists) return LineFileEnd();
  return ForEachExaminedLine<ListedRecipient>(fleet / kRecipientsFile, &ListedRecipient::Parse,
                                              take);
}

}  // namespace

absl::StatusOr<RecipientsWriter> RecipientsWriter::Open(const Folder& fleet) {
  absl::flat_hash_set<Digest128> known;
  const absl::StatusOr<LineFileEnd> end =
      ForEachRecipient(fleet.path(), [&](std::string_view, const ListedRecipient& recipient) {
        known.insert(ShortDigest(recipient.der));
        return absl::OkStatus();
      });
  KG_RETURN_IF_ERROR(AsDamagedInput(end.status()));
  KG_ASSIGN_OR_RETURN(LineAppender file, OpenFleetLines(fleet, kRecipientsFile, end->whole_bytes));
  return RecipientsWriter(std::move(file), std::move(known));
}

absl::Status RecipientsWriter::Add(absl::Span<const std::string> recipients) {
  std::string lines;
  for (const std::string& der : recipients) {
    if (known_.insert(ShortDigest(der)).second) lines += ListedRecipient::Of(der).ToLine();
  }
  return lines.empty() ? absl::OkStatus() : file_.Append(lines);
}

absl::StatusOr<std::map<std::string, PublicHalf>> FindRecipients(
    const std::filesystem::path& fleet, const std::set<std::string>& fingerprints) {
  std::map<std::string, PublicHalf> found;
  const auto take = [&](std::string_view, const ListedRecipient& recipient) -> absl::Status {
    if (!fingerprints.contains(recipient.fingerprint)) return absl::OkStatus();
    KG_ASSIGN_OR_RETURN(PublicHalf key,
                        PublicHalf::Parse(AsBytes(recipient.der), KeyUse::kRecipient));
    found.emplace(recipient.fingerprint, std::move(key));
    return absl::OkStatus();
  };
  KG_RETURN_IF_ERROR(ForEachRecipient(fleet, take).status());
  return found;
}

absl::StatusOr<std::optional<bool>> IsSoleListedRecipient(const std::filesystem::path& fleet,
                                                          const std::string& fingerprint) {
  KG_ASSIGN_OR_RETURN(const auto file, RandomAccessFile::Open(fleet / kRecipientsFile));
  if (!file.has_value()) return std::nullopt;
  KG_ASSIGN_OR_RETURN(const Bytes start, file->Read(0, kLongestRecipientLine));
  const size_t end = AsText(start).find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  const absl::StatusOr<ListedRecipient> first =
      ListedRecipient::Parse(AsText(start).substr(0, end));
  if (!first.ok()) return AboutFile(fleet / kRecipientsFile, AsDamagedInput(first.status()));
  return end + 1 == file->size() && first->fingerprint == fingerprint;
}

}  // namespace keygrove
