// keygrove gen
#include <csignal>
#include <iostream>
#include <vector>

#include <algorithm>
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "client/cli/advice.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/held/make.h"
#include "client/cli/key_pair_flag.h"
#include "client/cli/keys/dry_run.h"
#include "client/cli/keys/report.h"
#include "client/cli/output.h"
#include "client/cli/stop_signal.h"
#include "client/remote/deliver.h"
#include "client/remote/unpacker.h"
#include "keys/formats/format.h"
#include "keys/formats/profile.h"
#include "keys/private/seed_file.h"
#include "rpc/durations.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

// In place of a recipient's file: a sector that is opened here.
constexpr std::string_view kSelf = "self";

struct GenOptions {
  ServiceFlags service;
  std::string params;
  std::string out;
  uint64_t count = 1;
  uint64_t first_number = 0;
  uint64_t bds_k = 0;
  uint64_t sectors = 0;
  std::string format;
  std::string profile;
  std::vector<std::string> recipients;
  KeyPairFlag issuer;
  std::optional<std::string> report;
  std::optional<std::string> seed_file;
  std::optional<std::string> passphrase_file;
  std::optional<std::string> state_dir;
  std::optional<std::string> keep;
  bool portable = false;
  bool send_seeds = false;
  bool experimental = false;
  bool dry_run = false;
  bool json = false;
};

absl::Status FillSpec(const GenOptions& options, v1::KeySpec& spec) {
  KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(options.profile));
  const std::string_view name = options.params.empty() ? profile.default_params : options.params;
  if (name.empty()) return absl::InvalidArgumentError("--params is required");
  // Settled here, so that only known text goes into the request.
  KG_ASSIGN_OR_RETURN(const ParameterSet params, FindParameterSet(name));
  KG_RETURN_IF_ERROR(CheckNotExperimental(params, options.experimental));
  if (!RowOf(params).warning.empty())
    Warn(absl::StrCat(params.name, " is for research. ", RowOf(params).warning));
  if (params.is_draft) {
    Warn(absl::StrCat(params.name,
                      " is from a draft, NIST SP 800-230, and may still change. A key may sign ",
                      SignatureCount(params), " times, counting all its copies"));
  }
  spec.set_params(params.name);
  spec.set_profile(options.profile);
  spec.set_format(options.format.empty() ? profile.default_format : options.format);
  spec.set_count(options.count);
  spec.set_sectors(options.sectors);
  spec.set_portable(options.portable);
  if (options.bds_k > 0) spec.set_bds_k(options.bds_k);
  // A key with a report is meant for a ROM.
  if (options.report.has_value()) spec.set_verification(v1::VERIFICATION_FULL);
  options.service.Fill(spec);
  for (const std::string& path : options.recipients) {
    v1::Recipient& recipient = *spec.add_recipients();
    if (path == kSelf) continue;
    KG_ASSIGN_OR_RETURN(const PublicHalf key, PublicHalf::Read(path, KeyUse::kRecipient));
    recipient.set_public_key(AsText(key.der()));
  }
  if (options.seed_file.has_value()) {
    KG_ASSIGN_OR_RETURN(const SecretBytes seeds, ReadSeedFile(*options.seed_file));
    spec.set_seeds(AsText(seeds.Reveal()));
  }
  return absl::OkStatus();
}

absl::Status CheckCombination(const GenOptions& options, const v1::KeySpec& spec) {
  if (options.out.empty() && !options.dry_run)
    return absl::InvalidArgumentError("--out is required");
  if (options.passphrase_file.has_value() && (spec.format() != kOwnFormat || !NeedsOwnKey(spec))) {
    return absl::InvalidArgumentError(
        "a passphrase is for keys in the keygrove format that are opened here; for a sealed key, "
        "give it to `keygrove unseal`");
  }
  if (options.state_dir.has_value()) KG_RETURN_IF_ERROR(CheckCanBeBound(spec));
  if (options.state_dir.has_value() && options.portable) {
    return absl::InvalidArgumentError("give --portable or --state-dir, not both");
  }
  if (options.issuer.is_given() && options.service.server.has_value() &&
      !options.report.has_value()) {
    return absl::InvalidArgumentError("a server signs with its own issuer key; leave out --issuer");
  }
  if (options.report.has_value() && options.dry_run) {
    return absl::InvalidArgumentError("a dry run makes no key to report; leave out --report");
  }
  return absl::OkStatus();
}

// With stand-ins for any seeds and for this caller's own recipient key, which the policy may not
// allow.
absl::StatusOr<v1::EstimateResponse> EstimateKeys(Client& client, const v1::KeySpec& spec,
                                                  bool dry_run) {
  Delivery trial;
  trial.spec = spec;
  if (spec.has_seeds()) std::ranges::fill(*trial.spec.mutable_seeds(), 0);
  KG_ASSIGN_OR_RETURN(KeyPair stand_in, KeyPair::Generate(KeyUse::kRecipient));
  KG_RETURN_IF_ERROR(Unpacker::Create(trial.spec, std::move(stand_in)).status());
  return client.Estimate(trial.spec, /*promptly=*/!dry_run);
}

void PrintKey(const v1::Key& key, const GenOptions& options) {
  const std::string name = KeyName(options.first_number + key.index());
  const std::string public_key =
      ToHex(FindProfile(options.profile)->Form(AsBytes(key.public_key())));
  if (options.json) {
    Record record = {{"name", name},
                     {"params", key.params()},
                     {"public_key", public_key},
                     {"backend", key.backend()}};
    const std::string settings = SettingsFor(options.profile, options.params);
    if (!settings.empty()) record.emplace_back("settings", settings);
    PrintJson(record);
  } else {
    std::cout << name << "  " << public_key << '\n';
  }
}

absl::Status MakeKeys(Client& client, Delivery& delivery, const GenOptions& options) {
  const absl::Time start = absl::Now();
  const OnStopSignal stop([&] { client.Interrupt(); });
  ProgressBar bar;
  uint64_t shown = 0;
  std::string backend;
  delivery.first_number = options.first_number;
  delivery.state_folder = options.state_dir;
  delivery.patience = options.service.patience();
  delivery.notify = &Note;
  delivery.cancel_if_interrupted = [] { return StopSignal() == SIGINT; };
  delivery.observe = [&](const v1::Progress& progress, const KeyMessages& keys) {
    if (!keys.empty()) bar.Clear();
    for (const v1::Key& key : keys) {
      PrintKey(key, options);
      shown = key.index() + 1;
      backend = " (" + key.backend() + ")";
    }
    absl::Status flushed = FlushOutput();
    bar.Show(progress.fraction_done(), shown, options.count, FromMessage(progress.time_left()));
    return flushed;
  };
  uint64_t stored = 0;
  const bool has_journal = options.service.server.has_value() || delivery.witness != nullptr;
  absl::Status status =
      has_journal ? DeliverOnce(client, delivery, stored) : GenerateInto(client, delivery, stored);
  bar.Clear();
  if (status.ok()) {
    std::cerr << "Wrote " << Counted(stored, delivery.spec.params() + " key") << " to "
              << Shown(options.out) << " in " << HumanDuration(absl::Now() - start) << backend
              << "\n";
    const std::string settings = SettingsFor(options.profile, options.params);
    if (!settings.empty()) Note(absl::StrCat("build the verifier with ", settings));
    return status;
  }
  if (StopSignal() != 0 && !has_journal) {
    status = absl::CancelledError("interrupted");
  }
  return {status.code(),
          absl::StrCat(MessageWithAdvice(status, kCommandAdvice), "; ", stored, " of ",
                       Counted(options.count, "key"), " written to ", Shown(options.out))};
}

// The same seeds give the same key anywhere, so a server that is only the default is not needed.
absl::Status KeepSeedsHere(GenOptions& options) {
  ServiceFlags& service = options.service;
  if (!options.seed_file.has_value() || options.send_seeds) return absl::OkStatus();
  if (service.server == DefaultServer()) service.server.reset();
  if (!service.server.has_value()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "the server would see the seeds, and they would travel under classical TLS alone; leave out "
      "--server, or add --send-seeds");
}

absl::Status RunGenToKeep(const std::string& name, const GenOptions& options) {
  const bool is_for_files = options.count != 1 || options.first_number != 0 || options.portable ||
                            options.report.has_value() || options.issuer.is_given() ||
                            options.seed_file.has_value() || options.passphrase_file.has_value() ||
                            options.state_dir.has_value() || options.dry_run ||
                            (!options.format.empty() && options.format != kOwnFormat);
  if (is_for_files) {
    return absl::InvalidArgumentError(
        "--keep makes one key from fresh seeds, and takes none of the flags for keys' files; for "
        "those, make the key here, and move it with `keygrove keep`");
  }
  v1::KeySpec spec;
  KG_RETURN_IF_ERROR(FillSpec(options, spec));
  spec.clear_format();  // A profile may imply another tool's.
  KG_RETURN_IF_ERROR(
      MakeKeyOnServer(options.service, name, std::move(spec), options.out, options.json));
  const std::string settings = SettingsFor(options.profile, options.params);
  if (!settings.empty()) Note(absl::StrCat("build the verifier with ", settings));
  return absl::OkStatus();
}

absl::Status RunGen(GenOptions& options) {
  if (options.keep.has_value()) return RunGenToKeep(*options.keep, options);
  KG_RETURN_IF_ERROR(KeepSeedsHere(options));
  Delivery delivery;
  delivery.folder = options.out;
  KG_RETURN_IF_ERROR(FillSpec(options, delivery.spec));
  KG_RETURN_IF_ERROR(CheckCombination(options, delivery.spec));
  KG_ASSIGN_OR_RETURN(const auto passphrase, ReadIfGiven<Passphrase>(options.passphrase_file));
  if (passphrase.has_value()) delivery.passphrase = &*passphrase;
  KG_ASSIGN_OR_RETURN(const auto issuer, options.issuer.Read(KeyUse::kIssuer));
  KG_ASSIGN_OR_RETURN(const auto client, options.service.Connect(issuer));
  // Also for a real run: a request that the server refuses should leave no folder behind.
  KG_ASSIGN_OR_RETURN(const v1::EstimateResponse estimate,
                      EstimateKeys(*client, delivery.spec, options.dry_run));
  if (!estimate.caveat().empty()) Note(estimate.caveat());
  std::optional<CeremonyReport> report;
  if (options.report.has_value()) {
    KG_ASSIGN_OR_RETURN(report, CeremonyReport::For(*options.report, delivery,
                                                    options.service.server.value_or(""), issuer));
    delivery.witness = &*report;
  }
  if (!options.dry_run) return MakeKeys(*client, delivery, options);
  KG_RETURN_IF_ERROR(CheckNumbersAreFree(options.out, options.first_number, options.count));
  const absl::Duration storing = TimeToStore(estimate, delivery.spec, options.out);
  const absl::Duration making = FromMessage(estimate.duration());
  const bool on_server = options.service.server.has_value();
  return PrintEstimate(estimate, delivery.spec, SealSignatureSize(on_server, issuer),
                       on_server ? std::max(making, storing) : making + storing,
                       SettingsFor(options.profile, options.params), options.json);
}

}  // namespace

void AddGenCommand(CommandLine& line) {
  Command gen = line.AddCommand("gen", "Generate keys", "gen --params XMSS-SHA2_10_256 --out keys");
  auto& options = gen.Keep<GenOptions>();
  gen.Add("-p,--params", options.params, "The parameter set; see `keygrove params`");
  gen.Add("-o,--out", options.out, "The folder for the keys; created if need be");
  gen.Add("--keep", options.keep, "Instead: the server holds the key under this name, and signs");
  gen.Add("-n,--count", options.count, "How many keys (default: 1)").Between(1, kMaxKeysPerOrder);
  gen.Add("--first-number", options.first_number, "The first file's number (default: 0)")
      .Between(0, 999'999'999'999);
  gen.Add("--sectors", options.sectors, "Split each key's indexes over this many private files")
      .Between(1, kMaxSectors);
  gen.Add("--format", options.format, "The tool that will sign (default: keygrove)")
      .OneOf(FormatNames());
  gen.Add("--profile", options.profile, "The verifier that will check").OneOf(ProfileNames());
  gen.Add("--bds-k", options.bds_k, "Top levels kept whole: larger keys that sign faster")
      .Between(kMinBdsK, kMaxBdsK);
  gen.Add("--recipient", options.recipients,
          "Leave keys sealed to this public key. One for all, or one for each sector, or \"self\"");
  options.issuer.Add(gen, "--issuer",
                     "The private key that signs the report and, without --server, sealed keys");
  gen.Add("--report", options.report, "Write evidence of how the keys were made to this new file");
  gen.Add("--passphrase-file", options.passphrase_file,
          "Keep the keys under this file's first line");
  gen.Add("--state-dir", options.state_dir,
          "Keep each key's high-water mark here, and bind the key to it");
  gen.Switch("--portable", options.portable,
             "Let each key sign wherever it is first used, so that it can be copied to a device");
  gen.Add("--seed-file", options.seed_file, "Make one key from the hex seeds in this file");
  gen.Switch("--send-seeds", options.send_seeds, "Let a server have those seeds");
  gen.Switch("--experimental", options.experimental, "Allow a set that no standard has");
  gen.Switch("--dry-run", options.dry_run, "Print the time and sizes, and write nothing");
  options.service.AddAll(gen);
  options.service.AddWait(
      gen, "Seconds to wait for a server that has not started, or has gone (default: 0, and 60)");
  AddJsonFlag(gen, options.json);
  gen.Runs([&] { return RunGen(options); });
}

}  // namespace keygrove
