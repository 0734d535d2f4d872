#include "fleet/handout/export.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/cause.h"
#include "base/files/line_file.h"
#include "base/status_macros.h"
#include "fleet/list/spreadsheet.h"
#include "fleet/manifest/ledger.h"
#include "fleet/manifest/retirement.h"
#include "fleet/manifest/sealed_manifest.h"
#include "fleet/manifest/take_record.h"
#include "keys/public/public_key_forms.h"

namespace keygrove {
namespace {

constexpr std::string_view kPemComment = "# ";
constexpr std::string_view kJsonStart = R"({"device_id":)";

bool IsTaken(const v1::DeviceRecord& key) { return !key.take_time().empty(); }
bool IsRetired(const v1::DeviceRecord& key) { return !key.reason().empty(); }

std::string CsvRowOf(const v1::DeviceRecord& key, ExportForm form) {
  const bool marks_id = form == ExportForm::kSpreadsheet;
  return absl::StrCat(CsvCell(marks_id ? KeptAsText(key.device_id()) : key.device_id()), ",",
                      CsvCell(key.params()), ",", key.public_key(), ",",
                      IsTaken(key) ? "true" : "false", "\n");
}

absl::StatusOr<std::string> PemBlockOf(const v1::DeviceRecord& key, const PublicKey& parsed) {
  KG_ASSIGN_OR_RETURN(const Bytes pem, EncodePublicKeyAs(parsed, "pem"));
  const std::string comment =
      ToJson({{"device_id", key.device_id()}, {"params", key.params()}, {"taken", IsTaken(key)}});
  // No id may pass for the marker of a block.
  return absl::StrCat(kPemComment, absl::StrReplaceAll(comment, {{"--", "-\\u002d"}}), "\n",
                      AsText(pem));
}

absl::Status AboutExported(const std::string& device_id, const absl::Status& status) {
  return Reworded(status, absl::StrCat("device \"", Shown(device_id), "\": ", status.message()));
}

// Another program may have put the fields in another order, or spelt them otherwise.
Digest128 DigestOfFields(const TextFields& fields) {
  return ShortDigest(ToJson(Record(fields.begin(), fields.end())));
}

}  // namespace

Record FieldsOfDevice(const v1::DeviceRecord& key) {
  return {{"device_id", key.device_id()},
          {"generation", uint64_t{key.generation()}},
          {"params", key.params()},
          {"public_key", key.public_key()},
          {"state", std::string(IsRetired(key) ? "retired" : "current")},
          {"taken", IsTaken(key)},
          {"take_time", key.take_time()},
          {"station", key.station()},
          {"retire_time", key.retire_time()},
          {"reason", key.reason()},
          {"replace", key.replace()}};
}

absl::Status Exporter::LeaveOut(const std::filesystem::path& earlier) {
  const auto take = [&](std::string_view line) {
    if (Trim(line).empty()) return absl::OkStatus();
    TextFields fields = ParseJsonObject(line).value_or(TextFields());
    if (!fields.contains("public_key") || !fields.contains("state")) {
      return absl::InvalidArgumentError("it is not from an export in JSON Lines");
    }
    known_[ShortDigest(fields["public_key"])] = DigestOfFields(fields);
    return absl::OkStatus();
  };
  return AsDamagedInput(ForEachLine(earlier, take).status());
}

// Plain CSV cannot both keep such an id and be safe to open.
absl::Status Exporter::CheckCanWrite(const std::string& device_id) const {
  if (form_ != ExportForm::kCsv || allows_formulas_ || !StartsAsFormula(device_id)) {
    return absl::OkStatus();
  }
  return AboutExported(
      device_id,
      WithCause(absl::InvalidArgumentError("a spreadsheet would run its id as a formula"),
                Cause::kFormulaId));
}

absl::Status Exporter::Begin(const Sink& write) const {
  if (form_ == ExportForm::kPem || form_ == ExportForm::kJsonLines) return absl::OkStatus();
  return write(ExportHeader(form_ == ExportForm::kSpreadsheet));
}

// An unsigned manifest is anyone's text, so its set and its key are read before they are passed on.
absl::StatusOr<std::string> Exporter::TextFor(v1::DeviceRecord key) const {
  KG_ASSIGN_OR_RETURN(const ParameterSet params, FindParameterSet(key.params()));
  key.set_params(params.name);
  std::string raw;
  if (!absl::HexStringToBytes(key.public_key(), &raw)) {
    return absl::InvalidArgumentError("its key is not in hex");
  }
  const std::optional<PublicKey> parsed =
      WireFor(params.top()).ParsePublicKeyOf(params, AsBytes(raw));
  if (!parsed.has_value()) return absl::InvalidArgumentError("its key is not of its set");
  if (form_ == ExportForm::kPem) return PemBlockOf(key, *parsed);
  if (form_ == ExportForm::kJsonLines) return ToJson(FieldsOfDevice(key)) + "\n";
  return CsvRowOf(key, form_);
}

absl::Status Exporter::Add(const v1::DeviceRecord& key, const Sink& write) {
  ++(IsRetired(key) ? summary_.retired : summary_.devices);
  if (IsRetired(key) && form_ != ExportForm::kJsonLines) return absl::OkStatus();
  if (IsTaken(key) && !IsRetired(key)) ++summary_.taken;
  KG_RETURN_IF_ERROR(CheckCanWrite(key.device_id()));
  const absl::StatusOr<std::string> text = TextFor(key);
  if (!text.ok()) return AboutExported(key.device_id(), text.status());
  if (const auto known = known_.empty() ? known_.end() : known_.find(ShortDigest(key.public_key()));
      known != known_.end() &&
      known->second == DigestOfFields(ParseJsonObject(*text).value_or(TextFields()))) {
    return absl::OkStatus();
  }
  ++summary_.written;
  return write(*text);
}

bool Exporter::LooksLikeExport(ByteView file) const {
  const std::string_view text = AsText(file);
  if (form_ == ExportForm::kPem) return text.starts_with(absl::StrCat(kPemComment, kJsonStart));
  if (form_ == ExportForm::kJsonLines) {
    // A manifest starts in the same way.
    const std::optional<TextFields> first = ParseJsonObject(text.substr(0, text.find('\n')));
    return first.has_value() && first->contains("retire_time");
  }
  return text.starts_with(ExportHeader(false)) || text.starts_with(ExportHeader(true));
}

absl::StatusOr<v1::DeviceRecord> RecordInFolder(const std::filesystem::path& folder,
                                                const ManifestEntry& entry) {
  v1::DeviceRecord key;
  key.set_device_id(entry.device_id);
  key.set_generation(entry.generation);
  key.set_params(entry.params);
  key.set_public_key(entry.public_key);
  KG_ASSIGN_OR_RETURN(const std::optional<TakeRecord> take,
                      TakeRecords(folder, entry).ReadIfTaken());
  if (take.has_value()) {
    key.set_take_time(take->time);
    key.set_station(take->host);
  }
  KG_ASSIGN_OR_RETURN(const std::optional<Retirement> retired, Retirement::Read(folder, entry));
  if (retired.has_value()) {
    key.set_retire_time(retired->time);
    key.set_reason(retired->reason);
    key.set_replace(retired->replace);
  }
  return key;
}

absl::Status ExportFolder(const std::filesystem::path& folder, const Trust& trust,
                          Exporter& exporter, const Exporter::Sink& write) {
  KG_ASSIGN_OR_RETURN(const SealedManifest manifest, SealedManifest::Open(folder));
  if (const absl::Status origin = trust.Accepts(manifest.seal().IssuerFingerprint());
      !origin.ok()) {
    return AboutFile(folder / kManifestSealFile, origin);
  }
  Ledger ledger;
  KG_RETURN_IF_ERROR(manifest.ForEach([&](const ManifestLine& line) {
    KG_RETURN_IF_ERROR(exporter.CheckCanWrite(line.entry.device_id));
    if (line.is_sealed) return ledger.Add(line.entry);
    return AboutFile(
        folder, absl::FailedPreconditionError("its manifest has grown since it was sealed; let "
                                              "`keygrove provision` finish, or run it again"));
  }));
  KG_RETURN_IF_ERROR(exporter.Begin(write));
  return manifest.ForEach([&](const ManifestLine& line) -> absl::Status {
    if (!line.is_sealed) return absl::OkStatus();
    KG_ASSIGN_OR_RETURN(v1::DeviceRecord key, RecordInFolder(folder, line.entry));
    if (!IsRetired(key) && key.generation() + 1 != ledger.KeysOf(key.device_id())) {
      key.set_reason("replaced");
      key.set_replace(true);
    }
    return exporter.Add(key, write);
  });
}

}  // namespace keygrove
