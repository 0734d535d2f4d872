// keygrove provision and provision-part
#include "fleet/provision/provision.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "client/cli/advice.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/fleet/check.h"
#include "client/cli/fleet/column_flags.h"
#include "client/cli/key_pair_flag.h"
#include "client/cli/keys/dry_run.h"
#include "client/cli/output.h"
#include "client/cli/stop_signal.h"
#include "fleet/devices/device.h"
#include "keys/formats/format.h"
#include "keys/formats/profile.h"
#include "keys/sealing/trust.h"
#include "rpc/size_limits.h"

namespace keygrove {
namespace {

using Mode = ProvisionOptions::Mode;

struct FleetOptions {
  ServiceFlags service;
  std::optional<std::string> devices;
  ColumnChoice columns;
  std::string params;
  std::string folder;
  std::string format;
  std::string profile;
  std::optional<std::string> id_column;
  bool experimental = false;
  bool unsealed = false;
  bool distinct_ids = false;
  std::optional<std::string> recipient;
  KeyPairFlag issuer;
  KeyPairFlag worker_key;
  std::string adopt;
  std::vector<std::string> trusted_workers;
  std::vector<std::string> replace;
  std::vector<std::string> supersedes;
  std::optional<std::string> reason;
  uint64_t part_size = 0;
  uint64_t part = 0;
  bool dry_run = false;
  bool plan = false;
  bool trusts_any_worker = false;
  bool json = false;
};

absl::StatusOr<FleetTrust> TrustOf(const FleetOptions& flags) {
  if (!flags.issuer.is_given() && (!flags.adopt.empty() || !flags.trusted_workers.empty())) {
    return absl::InvalidArgumentError("--adopt and --trust-worker need --issuer");
  }
  if (flags.trusts_any_worker && !flags.trusted_workers.empty()) {
    return absl::InvalidArgumentError("give --trust-worker or --trust-any-worker, not both");
  }
  FleetTrust trust;
  trust.takes_any_worker = flags.trusts_any_worker;
  KG_ASSIGN_OR_RETURN(trust.issuer, flags.issuer.Read(KeyUse::kIssuer));
  for (const std::string& path : flags.trusted_workers) {
    KG_ASSIGN_OR_RETURN(const std::vector<PublicHalf> workers, ReadIssuers(path));
    trust.workers.insert(trust.workers.end(), workers.begin(), workers.end());
  }
  trust.adopt = flags.adopt;
  return trust;
}

absl::Status CheckListFlags(const FleetOptions& flags) {
  if (flags.devices.has_value() ? flags.devices->empty() : flags.replace.empty()) {
    return absl::InvalidArgumentError("--devices is required, unless --replace names the devices");
  }
  KG_RETURN_IF_ERROR(CheckColumnFlags(flags.columns, flags.devices.has_value()));
  if (!flags.reason.has_value()) return absl::OkStatus();
  if (flags.replace.empty()) return absl::InvalidArgumentError("--reason goes with --replace");
  return CheckRetireReason(*flags.reason);
}

absl::StatusOr<ProvisionOptions> Translate(const FleetOptions& flags) {
  KG_RETURN_IF_ERROR(CheckListFlags(flags));
  ProvisionOptions options;
  if (flags.plan) options.mode = Mode::kPlan;
  if (flags.dry_run) options.mode = Mode::kDryRun;
  options.list = {flags.devices.value_or(""), flags.params, std::nullopt, flags.format,
                  flags.part_size};
  options.list.columns = flags.columns;
  options.list.profile = flags.profile;
  options.list.experimental = flags.experimental;
  options.mixes_open_keys = flags.unsealed;
  options.takes_lookalikes = flags.distinct_ids;
  options.list.id_column = flags.id_column.value_or("");
  KG_ASSIGN_OR_RETURN(options.list.recipient,
                      ReadIfGiven<PublicHalf>(flags.recipient, KeyUse::kRecipient));
  KG_ASSIGN_OR_RETURN(options.trust, TrustOf(flags));
  options.folder = flags.folder;
  if (options.mode == Mode::kPlan) {
    // Workers are given the job's path, and have other working folders.
    std::error_code error;
    options.folder = std::filesystem::absolute(flags.folder, error);
    if (error) return FileError("find", flags.folder, error.value());
  }
  flags.service.Fill(options.base);
  options.replace.insert(flags.replace.begin(), flags.replace.end());
  for (const std::string& key : flags.supersedes)
    options.supersedes.insert(absl::AsciiStrToLower(key));
  options.reason = flags.reason.value_or("");
  options.patience = flags.service.patience();
  options.notify = &Note;
  options.advise = [](const absl::Status& news) { Note(MessageWithAdvice(news, kCommandAdvice)); };
  options.seal_signature_size =
      SealSignatureSize(flags.service.server.has_value(), options.trust.issuer);
  return options;
}

void PrintSummary(Mode mode, const ProvisionSummary& summary, absl::Duration time, bool json) {
  Record record = {{"devices", summary.listed},
                   {"had_a_key", summary.listed - summary.needed},
                   {mode == Mode::kMake ? "made" : "to_make", summary.needed},
                   {"replaced", summary.replaced}};
  if (mode == Mode::kPlan) {
    record.insert(record.end(), {{"job", summary.job.string()}, {"parts", summary.parts}});
  } else if (json) {
    record.insert(record.end(), {{"seconds", absl::ToDoubleSeconds(time)},
                                 {"key_bytes", summary.key_bytes},
                                 {"total_bytes", summary.total_bytes}});
  } else {
    record.insert(record.end(),
                  {{"time", HumanDuration(time)},
                   {"keys' size", HumanSize(static_cast<double>(summary.key_bytes))},
                   {"with the manifest", HumanSize(static_cast<double>(summary.total_bytes))}});
  }
  PrintRecord(record, json);
}

absl::Status RunProvision(const FleetOptions& flags) {
  KG_ASSIGN_OR_RETURN(ProvisionOptions options, Translate(flags));
  std::unique_ptr<Client> client;
  std::optional<OnStopSignal> stop;
  if (options.mode != Mode::kPlan) {
    KG_ASSIGN_OR_RETURN(client, flags.service.Connect(options.trust.issuer));
  }
  ProgressBar bar;
  const absl::Time start = absl::Now();
  std::optional<absl::Time> work_start;
  options.on_progress = [&](uint64_t made, uint64_t total, double fraction) {
    // Before there are keys to account for, a signal may simply kill the process.
    if (!stop.has_value()) stop.emplace([&] { client->Interrupt(); });
    work_start = work_start.value_or(absl::Now());
    const absl::Duration spent = absl::Now() - *work_start;
    if (fraction > 0) bar.Show(fraction, made, total, spent * ((1 - fraction) / fraction));
  };
  ProvisionSummary summary;
  absl::Status status = Provision(client.get(), options, summary);
  bar.Clear();
  if (!status.ok() && summary.job.empty()) return status;
  if (!status.ok()) {
    return {
        status.code(),
        absl::StrCat(StopSignal() != 0 ? "interrupted" : MessageWithAdvice(status, kCommandAdvice),
                     "; made ", summary.made, " of ", Counted(summary.needed, "key"),
                     "; run the same command again to go on")};
  }
  PrintSummary(options.mode, summary, flags.dry_run ? summary.estimate : absl::Now() - start,
               flags.json);
  return absl::OkStatus();
}

absl::Status RunPart(const FleetOptions& flags) {
  KG_ASSIGN_OR_RETURN(const auto key, flags.worker_key.Read(KeyUse::kIssuer));
  if (!flags.service.server.has_value() && !key.has_value()) {
    KG_ASSIGN_OR_RETURN(const bool is_signed, IsPlannedByIssuer(flags.folder, flags.part));
    if (is_signed) {
      return absl::InvalidArgumentError(
          "the fleet has an issuer, but no one would sign the seals of this part's keys, and "
          "`unseal` would refuse them; give --server or --worker-key");
    }
  }
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, flags.service.Connect(key));
  const OnStopSignal stop([&] { client->Interrupt(); });
  v1::KeySpec base;
  flags.service.Fill(base);
  KG_ASSIGN_OR_RETURN(const bool committed,
                      ProvisionPart(*client, flags.folder, flags.part, base, key));
  PrintRecord({{"part", flags.part}, {"committed", committed}}, flags.json);
  return absl::OkStatus();
}

}  // namespace

void AddFleetCommands(CommandLine& line) {
  Command provision = line.AddCommand(
      "provision", "Give each device on a list exactly one key",
      "provision --devices devices.csv --params XMSS-SHA2_10_256 --issuer factory.key --out fleet");
  auto& options = provision.Keep<FleetOptions>();
  provision.Add("--devices", options.devices, "CSV or JSON with device_id; --replace needs none");
  AddColumnFlags(provision, options.columns);
  provision.Switch("--unsealed", options.unsealed,
                   "Allow unencrypted keys in a fleet that has sealed ones");
  provision.Switch("--distinct-ids", options.distinct_ids,
                   "Take 17 and 0017 for two devices, even if only one is on the list");
  provision.Switch("--experimental", options.experimental, "Allow sets that no standard has");
  provision.Add("--id-column", options.id_column, "The column of the ids (default: device_id)");
  provision.Add("-p,--params", options.params, "The parameter set, for rows that name none");
  provision.Add("-o,--out", options.folder, "The fleet's folder").Required();
  provision.Add("--recipient", options.recipient,
                "Seal to this public key, for rows that name none");
  options.issuer.Add(provision, "--issuer", "The private key that signs the manifest");
  provision.Add("--trust-worker", options.trusted_workers,
                "Take in only the parts that such a public key has signed for");
  provision.Switch("--trust-any-worker", options.trusts_any_worker,
                   "Take in the parts of whoever can write the folder");
  provision.Add("--adopt", options.adopt,
                "Sign lines of unproven origin; the refusal gives this digest of them");
  provision.Add("--format", options.format, "The tool that will sign (default: keygrove)")
      .OneOf(FormatNames());
  provision.Add("--profile", options.profile, "The verifier that will check").OneOf(ProfileNames());
  provision.Add("--replace", options.replace, "A device whose first key is to be superseded");
  provision.Add("--reason", options.reason, "Why it is replaced, for the export");
  provision.Add("--supersedes", options.supersedes,
                "Lets --replace supersede this later public key");
  provision.Add("--part-size", options.part_size, "Devices in one request")
      .Between(1, kMaxRecipients);
  provision.Switch("--dry-run", options.dry_run,
                   "Check the list, print the work, and write nothing");
  provision.Switch("--plan", options.plan, "Only lay out the parts, for `provision-part`");
  options.service.AddAll(provision);
  options.service.AddWait(
      provision,
      "Seconds to wait for a server that has not started, or has gone (default: 0, and 60)");
  AddJsonFlag(provision, options.json);
  provision.Runs([&] { return RunProvision(options); });

  Command part =
      line.AddCommand("provision-part", "Make one part of a planned job; for workers",
                      "provision-part --job fleet/.work/JOB --part 0 --worker-key worker.key");
  part.Add("--job", options.folder, "As `provision --plan` printed it").Required();
  part.Add("--part", options.part, "From 0").Required().Between(0, kMaxDevices);
  options.worker_key.Add(
      part, "--worker-key",
      "A key from `keygrove issuer`; signs for the part and, without a server, its seals");
  options.service.AddAll(part);
  AddJsonFlag(part, options.json);
  part.Runs([&] { return RunPart(options); });

  AddCheckCommand(line);
}

}  // namespace keygrove
