// keygrove retire and export: what the back office does with a fleet.
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/fleet/column_flags.h"
#include "client/cli/fleet/fleet_flags.h"
#include "client/cli/output.h"
#include "client/cli/output_file.h"
#include "client/cli/trust_flags.h"
#include "fleet/devices/device.h"
#include "fleet/handout/export.h"
#include "fleet/handout/retire.h"

namespace keygrove {
namespace {

struct FactoryOptions {
  FleetFlags fleet;
  std::string device;
  std::string reason;
  std::string public_key;
  bool replace = false;
  std::string out;
  std::string form;
  std::vector<std::string> since;
  std::optional<std::string> list;
  std::string id_column;
  ColumnChoice columns;
  TrustFlags trust;
  bool plain_ids = false;
  bool json = false;
};

absl::Status RunRetire(const FactoryOptions& flags) {
  KG_RETURN_IF_ERROR(CheckRetireReason(flags.reason));
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<FleetClient> server, flags.fleet.Connect());
  if (server != nullptr) KG_RETURN_IF_ERROR(CanonicalId(flags.device).status());
  v1::RetireRequest request;
  request.set_device_id(flags.device);
  request.set_reason(flags.reason);
  request.set_replace(flags.replace);
  request.set_public_key(flags.public_key);
  KG_ASSIGN_OR_RETURN(const v1::DeviceRecord key,
                      server == nullptr ? RetireInFolder(flags.fleet.folder, request, &Note)
                                        : server->Retire(request));
  PrintRecord(FieldsOfDevice(key), flags.json);
  return absl::OkStatus();
}

ExportForm FormNamed(std::string_view name) {
  if (name == "pem") return ExportForm::kPem;
  if (name == "jsonl") return ExportForm::kJsonLines;
  return name == "csv" ? ExportForm::kCsv : ExportForm::kSpreadsheet;
}

absl::Status ExportFrom(FleetClient* server, const FactoryOptions& flags, Exporter& exporter,
                        const Exporter::Sink& write) {
  if (server == nullptr) {
    KG_ASSIGN_OR_RETURN(const Trust trust, flags.trust.Read());
    return ExportFolder(flags.fleet.folder, trust, exporter, write);
  }
  if (flags.trust.names_issuers()) {
    return absl::InvalidArgumentError(
        "--trust goes with a folder; a server's certificate vouches for it");
  }
  KG_RETURN_IF_ERROR(exporter.Begin(write));
  return server->Export([&](const v1::DeviceRecord& key) { return exporter.Add(key, "", write); });
}

absl::Status RunExport(const FactoryOptions& flags) {
  const ExportForm form = FormNamed(flags.form);
  if (flags.plain_ids && form == ExportForm::kSpreadsheet) {
    return absl::InvalidArgumentError("--plain-ids goes with --to csv");
  }
  if (!flags.since.empty() && form != ExportForm::kJsonLines) {
    return absl::InvalidArgumentError("--since goes with --to jsonl");
  }
  if (flags.list.has_value() ? form == ExportForm::kPem || flags.columns.none
                             : !flags.id_column.empty()) {
    return absl::InvalidArgumentError(
        "--id-column needs --devices, which goes with neither --to pem nor --no-columns");
  }
  KG_RETURN_IF_ERROR(CheckColumnFlags(flags.columns, flags.list.has_value()));
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<FleetClient> server, flags.fleet.Connect());
  Exporter exporter(form, flags.plain_ids, flags.columns);
  KG_ASSIGN_OR_RETURN(const OutputFile output, OutputFile::Check(flags.out, [&](ByteView old) {
                        // Changes alone must not take the place of what they are changes to.
                        return flags.since.empty() && exporter.MayReplace(old);
                      }));
  for (const std::string& earlier : flags.since) KG_RETURN_IF_ERROR(exporter.LeaveOut(earlier));
  const std::string about_list = absl::StrCat(Shown(flags.list.value_or("")), ": ");
  if (flags.list.has_value()) {
    KG_ASSIGN_OR_RETURN(const auto notices, exporter.Join(*flags.list, flags.id_column));
    for (const std::string& notice : notices) Note(about_list + notice);
  }
  KG_RETURN_IF_ERROR(output.WriteInPieces([&](const OutputFile::Sink& write) {
    return ExportFrom(server.get(), flags, exporter, write);
  }));
  const ExportSummary& summary = exporter.summary();
  if (summary.unlisted > 0) {
    Note(absl::StrCat(about_list, "it lacks ", summary.unlisted, " of the fleet's devices"));
  }
  if (output.path() == "-") return absl::OkStatus();
  Record record = {{"file", flags.out}, {"devices", summary.devices}, {"taken", summary.taken}};
  if (form == ExportForm::kJsonLines) {
    record.insert(record.end(), {{"retired", summary.retired}, {"lines", summary.written}});
  }
  PrintRecord(record, flags.json);
  return absl::OkStatus();
}

}  // namespace

void AddFactoryCommands(CommandLine& line) {
  AddTakeCommand(line);

  Command retire = line.AddCommand("retire", "End the life of a device's key",
                                   "retire fleet --device A1 --reason scrapped");
  auto& options = retire.Keep<FactoryOptions>();
  options.fleet.Add(retire);
  retire.Add("--device", options.device, "The device's id").Required();
  retire.Add("--reason", options.reason, "Why, for the export").Required();
  retire.Switch("--replace", options.replace, "The device may have one new key");
  retire.Add("--public-key", options.public_key, "Only if this, in hex, is the device's last key");
  AddJsonFlag(retire, options.json);
  retire.Runs([&] { return ReportRefusal(options.device, RunRetire(options), options.json); });

  Command exports =
      line.AddCommand("export", "Write a fleet's public keys as CSV, PEM or JSON Lines",
                      "export fleet --to csv --out public-keys.csv");
  options.fleet.Add(exports);
  exports
      .Add("--to", options.form,
           "The form; spreadsheet is CSV that keeps ids as text there, and jsonl has retired keys "
           "too")
      .Required()
      .OneOf({"csv", "spreadsheet", "pem", "jsonl"});
  exports.Add("-o,--out", options.out, "The file, or - for standard output").Required();
  exports.Add("--since", options.since, "Only what has changed since these exports, oldest first")
      .OneValueEach();
  exports.Add("--devices", options.list, "Take the other columns from this list");
  exports.Add("--id-column", options.id_column, "The list's column of ids (default: device_id)");
  AddColumnFlags(exports, options.columns);
  options.trust.Add(exports, options.fleet.service.identity);
  exports.Switch("--plain-ids", options.plain_ids,
                 "CSV: write ids and cells exactly, even if a spreadsheet would run them");
  AddJsonFlag(exports, options.json);
  exports.Runs([&] { return RunExport(options); });
}

}  // namespace keygrove
