// keygrove take and export: what a factory does with a fleet once it is provisioned.
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/output_file.h"
#include "client/cli/trust_flags.h"
#include "fleet/handout/export.h"
#include "fleet/handout/take.h"

namespace keygrove {
namespace {

struct FactoryOptions {
  std::string folder;
  std::string device;
  std::string out;
  std::string form;
  TrustFlags trust;
  bool plain_ids = false;
  bool json = false;
};

absl::Status RunTake(const FactoryOptions& options) {
  KG_ASSIGN_OR_RETURN(const ManifestEntry entry,
                      TakeKey({options.folder, options.device, options.out, &Note}));
  PrintRecord({{"device_id", entry.device_id},
               {"params", entry.params},
               {"public_key", entry.public_key},
               {"file", options.out},
               {"sealed", !entry.recipient.empty()}},
              options.json);
  return absl::OkStatus();
}

ExportOptions::Form FormNamed(std::string_view name) {
  if (name == "pem") return ExportOptions::Form::kPem;
  return name == "csv" ? ExportOptions::Form::kCsv : ExportOptions::Form::kSpreadsheet;
}

absl::Status RunExport(const FactoryOptions& flags) {
  const ExportOptions::Form form = FormNamed(flags.form);
  if (flags.plain_ids && form == ExportOptions::Form::kSpreadsheet) {
    return absl::InvalidArgumentError("--plain-ids goes with --to csv");
  }
  KG_ASSIGN_OR_RETURN(Trust trust, flags.trust.Read());
  const ExportOptions options = {flags.folder, form, std::move(trust), flags.plain_ids};
  KG_ASSIGN_OR_RETURN(const OutputFile output, OutputFile::Check(flags.out, [&](ByteView old) {
                        return LooksLikeExport(old, form);
                      }));
  ExportSummary summary;
  KG_RETURN_IF_ERROR(output.WriteInPieces([&](const OutputFile::Sink& write) -> absl::Status {
    KG_ASSIGN_OR_RETURN(summary, ExportFleet(options, write));
    return absl::OkStatus();
  }));
  if (output.path() == "-") return absl::OkStatus();
  PrintRecord({{"file", flags.out}, {"devices", summary.devices}, {"taken", summary.taken}},
              flags.json);
  return absl::OkStatus();
}

}  // namespace

void AddFactoryCommands(CommandLine& line) {
  Command take = line.AddCommand("take", "Move one device's key out of a fleet, exactly once",
                                 "take fleet --device A1 --out station.key");
  auto& options = take.Keep<FactoryOptions>();
  take.Add("dir", options.folder, "The fleet's folder").Required();
  take.Add("--device", options.device, "The device's id").Required();
  take.Add("-o,--out", options.out, "The new file; a sealed key stays sealed").Required();
  AddJsonFlag(take, options.json);
  take.Runs([&] { return RunTake(options); });

  Command exports = line.AddCommand("export", "Write a fleet's public keys as CSV or PEM",
                                    "export fleet --to csv --out public-keys.csv");
  exports.Add("dir", options.folder, "The fleet's folder").Required();
  exports.Add("--to", options.form, "The form; spreadsheet is CSV that keeps ids as text there")
      .Required()
      .OneOf({"csv", "spreadsheet", "pem"});
  exports.Add("-o,--out", options.out, "The file, or - for standard output").Required();
  options.trust.Add(exports);
  exports.Switch("--plain-ids", options.plain_ids,
                 "CSV: also write ids that a spreadsheet would run as formulas");
  AddJsonFlag(exports, options.json);
  exports.Runs([&] { return RunExport(options); });
}

}  // namespace keygrove
