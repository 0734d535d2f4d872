#include "fleet/handout/export.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/cause.h"
#include "base/status_macros.h"
#include "fleet/devices/device.h"
#include "fleet/list/list_reader.h"
#include "fleet/list/spreadsheet.h"
#include "fleet/list/text_lines.h"
#include "fleet/list/unicode.h"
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
  // It has a line for each of a device's keys, and so may have more lines than a list.
  KG_ASSIGN_OR_RETURN(TextLines lines, TextLines::Open(earlier, {.devices = UINT64_MAX}));
  while (true) {
    KG_ASSIGN_OR_RETURN(const std::optional<TextLine> line, lines.Next());
    if (!line.has_value()) return absl::OkStatus();
    if (Trim(line->text).empty()) continue;
    TextFields fields = ParseJsonObject(line->text).value_or(TextFields());
    if (!fields.contains("public_key") || !fields.contains("state")) {
      return absl::InvalidArgumentError(absl::StrCat(Shown(earlier), " line ", line->number,
                                                     ": it is not from an export in JSON Lines"));
    }
    KG_RETURN_IF_ERROR(lines.CountDevice(line->number));
    known_[ShortDigest(fields["public_key"])] = DigestOfFields(fields);
  }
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

absl::StatusOr<std::vector<std::string>> Exporter::Join(const std::filesystem::path& list,
                                                        std::string_view id_column) {
  KG_ASSIGN_OR_RETURN(const ColumnNames names, ColumnNames::WithIdColumn(id_column));
  std::vector<std::string> notices;
  ColumnKeeper keeper(choice_, notices);
  ListProblems problems(list);
  const auto join = [&](const ListRow& row) -> absl::Status {
    KG_ASSIGN_OR_RETURN(const std::string id, CanonicalId(row.device_id));
    KG_ASSIGN_OR_RETURN(std::string columns, keeper.Keep(row));
    NoteNames(NamedForExport(ParseColumns(columns).value_or(NamedCells())));
    if (joined_.try_emplace(ShortDigest(id), std::move(columns)).second) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("device_id \"", Shown(id), "\" is already on an earlier line"));
  };
  const auto take = [&](const ListRow& row) {
    if (const absl::Status joined = join(row); !joined.ok()) problems.Add(row.line, joined);
    return absl::OkStatus();
  };
  KG_RETURN_IF_ERROR(ReadList(list, {}, problems, take, names).status());
  KG_RETURN_IF_ERROR(problems.status());
  if (joined_.empty()) return AboutFile(list, absl::InvalidArgumentError("it lists no device"));
  if (const absl::Status kept = keeper.Finish(); !kept.ok()) return AboutFile(list, kept);
  return notices;
}

absl::StatusOr<NamedCells> Exporter::ColumnsOf(const std::string& device_id,
                                               std::string_view kept) const {
  if (choice_.none) return NamedCells();
  if (!joined_.empty()) {
    const auto listed = joined_.find(ShortDigest(Composed(device_id)));
    if (listed != joined_.end()) {
      kept = listed->second;
    } else if (!choice_.only.empty()) {
      kept = "";
    }
  }
  std::optional<NamedCells> columns = ParseColumns(kept);
  if (!columns.has_value()) return absl::InvalidArgumentError("its other columns are damaged");
  return NamedForExport(*std::move(columns));
}

void Exporter::NoteNames(const NamedCells& columns) {
  for (const auto& [name, cell] : columns) {
    if (places_.try_emplace(name, names_.size()).second) names_.push_back(name);
  }
}

absl::Status Exporter::Expect(const std::string& device_id, std::string_view columns) {
  KG_RETURN_IF_ERROR(CheckCanWrite(device_id));
  const absl::StatusOr<NamedCells> cells = ColumnsOf(device_id, columns);
  if (!cells.ok()) return AboutExported(device_id, cells.status());
  NoteNames(*cells);
  return absl::OkStatus();
}

// Unlike an id, such a cell need not be exact, so plain CSV marks it instead of refusing it.
std::string Exporter::OtherCell(std::string_view text) const {
  if (form_ == ExportForm::kSpreadsheet) return KeptAsText(text);
  return allows_formulas_ ? std::string(text) : KeptFromRunning(text);
}

absl::Status Exporter::Begin(const Sink& write) const {
  if (!is_csv()) return absl::OkStatus();
  for (const std::string& name : names_to_replace_) {
    if (places_.contains(name) || places_.contains(WithoutTextMark(name))) continue;
    return absl::AlreadyExistsError(absl::StrCat("the file to replace has a column \"", Shown(name),
                                                 "\", which this export lacks; name another"));
  }
  std::string header = ExportHeader(form_ == ExportForm::kSpreadsheet);
  for (const std::string& name : names_) absl::StrAppend(&header, ",", CsvCell(OtherCell(name)));
  return write(header + "\n");
}

std::string Exporter::CsvRowOf(const v1::DeviceRecord& key, const NamedCells& columns) const {
  const bool marks_id = form_ == ExportForm::kSpreadsheet;
  std::vector<std::string> cells = {
      CsvCell(marks_id ? KeptAsText(key.device_id()) : key.device_id()), CsvCell(key.params()),
      key.public_key(), IsTaken(key) ? "true" : "false"};
  cells.resize(kOwnExportColumns + names_.size());
  for (const auto& [name, cell] : columns) {
    // A name is new only in a manifest that was changed under the export, which then fails.
    const auto place = places_.find(name);
    if (place != places_.end()) cells[kOwnExportColumns + place->second] = CsvCell(OtherCell(cell));
  }
  return absl::StrJoin(cells, ",") + "\n";
}

// An unsigned manifest is anyone's text, so its set and its key are read before they are passed on.
absl::StatusOr<std::string> Exporter::TextFor(v1::DeviceRecord key, std::string_view kept) const {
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
  KG_ASSIGN_OR_RETURN(const NamedCells columns, ColumnsOf(key.device_id(), kept));
  if (is_csv()) return CsvRowOf(key, columns);
  Record fields = FieldsOfDevice(key);
  fields.insert(fields.end(), columns.begin(), columns.end());
  return ToJson(fields) + "\n";
}

absl::Status Exporter::Add(const v1::DeviceRecord& key, std::string_view columns,
                           const Sink& write) {
  ++(IsRetired(key) ? summary_.retired : summary_.devices);
  if (IsRetired(key) && form_ != ExportForm::kJsonLines) return absl::OkStatus();
  if (IsTaken(key) && !IsRetired(key)) ++summary_.taken;
  if (!IsRetired(key) && !joined_.empty() &&
      !joined_.contains(ShortDigest(Composed(key.device_id())))) {
    ++summary_.unlisted;
  }
  KG_RETURN_IF_ERROR(CheckCanWrite(key.device_id()));
  const absl::StatusOr<std::string> text = TextFor(key, columns);
  if (!text.ok()) return AboutExported(key.device_id(), text.status());
  if (const auto known = known_.empty() ? known_.end() : known_.find(ShortDigest(key.public_key()));
      known != known_.end() &&
      known->second == DigestOfFields(ParseJsonObject(*text).value_or(TextFields()))) {
    return absl::OkStatus();
  }
  ++summary_.written;
  return write(*text);
}

bool Exporter::MayReplace(ByteView file) {
  const std::string_view text = AsText(file);
  if (form_ == ExportForm::kPem) return text.starts_with(absl::StrCat(kPemComment, kJsonStart));
  if (form_ == ExportForm::kJsonLines) {
    // A manifest starts in the same way.
    const std::optional<TextFields> first = ParseJsonObject(text.substr(0, text.find('\n')));
    return first.has_value() && first->contains("retire_time");
  }
  const CsvRow header(",", text.substr(0, text.find('\n')));
  if (!IsExportHeader(header.cells())) return false;
  names_to_replace_.assign(header.cells().begin() + kOwnExportColumns, header.cells().end());
  return true;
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
    KG_RETURN_IF_ERROR(exporter.Expect(line.entry.device_id, line.entry.columns));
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
      key.set_reason(kReplacedReason);
      key.set_replace(true);
    }
    return exporter.Add(key, line.entry.columns, write);
  });
}

}  // namespace keygrove
