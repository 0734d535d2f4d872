#include "fleet/handout/export.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/cause.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "fleet/list/spreadsheet.h"
#include "fleet/manifest/ledger.h"
#include "fleet/manifest/sealed_manifest.h"
#include "fleet/manifest/take_record.h"
#include "keys/public/public_key_forms.h"

namespace keygrove {
namespace {

using ExportForm = ExportOptions::Form;

constexpr std::string_view kPemComment = "# ";

std::string CsvRowOf(const ManifestEntry& entry, bool is_taken, ExportForm form) {
  const bool marks_id = form == ExportForm::kSpreadsheet;
  return absl::StrCat(CsvCell(marks_id ? KeptAsText(entry.device_id) : entry.device_id), ",",
                      CsvCell(entry.params), ",", entry.public_key, ",",
                      is_taken ? "true" : "false", "\n");
}

absl::StatusOr<std::string> PemBlockOf(const ManifestEntry& entry, bool is_taken,
                                       const PublicKey& key) {
  KG_ASSIGN_OR_RETURN(const Bytes pem, EncodePublicKeyAs(key, "pem"));
  const std::string comment =
      ToJson({{"device_id", entry.device_id}, {"params", entry.params}, {"taken", is_taken}});
  // No id may pass for the marker of a block.
  return absl::StrCat(kPemComment, absl::StrReplaceAll(comment, {{"--", "-\\u002d"}}), "\n",
                      AsText(pem));
}

// An unsigned manifest is anyone's text, so its set and its key are read before they are passed on.
absl::StatusOr<std::string> TextFor(const ExportOptions& options, ManifestEntry entry,
                                    bool is_taken) {
  KG_ASSIGN_OR_RETURN(const ParameterSet params, FindParameterSet(entry.params));
  entry.params = params.name;
  std::string raw;
  if (!absl::HexStringToBytes(entry.public_key, &raw))
    return absl::InvalidArgumentError("its key is not in hex");
  const std::optional<PublicKey> key = WireFor(params.top()).ParsePublicKeyOf(params, AsBytes(raw));
  if (!key.has_value()) return absl::InvalidArgumentError("its key is not of its set");
  if (options.form == ExportForm::kPem) return PemBlockOf(entry, is_taken, *key);
  return CsvRowOf(entry, is_taken, options.form);
}

absl::Status AboutExported(const ManifestEntry& entry, const absl::Status& status) {
  return Reworded(status,
                  absl::StrCat("device \"", Shown(entry.device_id), "\": ", status.message()));
}

// Plain CSV cannot both keep such an id and be safe to open.
absl::Status CheckIsNoFormula(const ExportOptions& options, const ManifestEntry& entry) {
  if (options.form != ExportForm::kCsv || options.allows_formulas ||
      !StartsAsFormula(entry.device_id)) {
    return absl::OkStatus();
  }
  return AboutExported(
      entry, WithCause(absl::InvalidArgumentError("a spreadsheet would run its id as a formula"),
                       Cause::kFormulaId));
}

}  // namespace

absl::StatusOr<ExportSummary> ExportFleet(
    const ExportOptions& options, const std::function<absl::Status(std::string_view)>& write) {
  KG_ASSIGN_OR_RETURN(const SealedManifest manifest, SealedManifest::Open(options.folder));
  if (const absl::Status origin = options.trust.Accepts(manifest.seal().IssuerFingerprint());
      !origin.ok()) {
    return AboutFile(options.folder / kManifestSealFile, origin);
  }
  Ledger ledger;
  KG_RETURN_IF_ERROR(manifest.ForEach([&](const ManifestLine& line) {
    KG_RETURN_IF_ERROR(CheckIsNoFormula(options, line.entry));
    if (line.is_sealed) return ledger.Add(line.entry);
    return AboutFile(options.folder, absl::FailedPreconditionError(
                                         "its manifest has grown since it was sealed; let "
                                         "`keygrove provision` finish, or run it again"));
  }));
  if (options.form != ExportForm::kPem) {
    KG_RETURN_IF_ERROR(write(ExportHeader(options.form == ExportForm::kSpreadsheet)));
  }
  ExportSummary summary;
  KG_RETURN_IF_ERROR(manifest.ForEach([&](const ManifestLine& line) -> absl::Status {
    const ManifestEntry& entry = line.entry;
    if (!line.is_sealed || entry.generation + 1 != ledger.KeysOf(entry.device_id)) {
      return absl::OkStatus();
    }
    KG_ASSIGN_OR_RETURN(const bool is_taken, TakeRecords(options.folder, entry).IsTaken());
    ++summary.devices;
    summary.taken += is_taken ? 1 : 0;
    const absl::StatusOr<std::string> text = TextFor(options, entry, is_taken);
    return text.ok() ? write(*text) : AboutExported(entry, text.status());
  }));
  return summary;
}

bool LooksLikeExport(ByteView file, ExportOptions::Form form) {
  const std::string_view text = AsText(file);
  if (form == ExportForm::kPem)
    return text.starts_with(absl::StrCat(kPemComment, R"({"device_id":)"));
  return text.starts_with(ExportHeader(false)) || text.starts_with(ExportHeader(true));
}

}  // namespace keygrove
