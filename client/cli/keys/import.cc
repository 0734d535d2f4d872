// keygrove import
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/output.h"
#include "keys/formats/profile.h"
#include "signing/foreign/import_key.h"

namespace keygrove {
namespace {

struct ImportOptions {
  std::string in;
  std::string out;
  std::optional<std::string> pub;
  std::optional<std::string> to;
  std::optional<std::string> profile;
  std::optional<std::string> passphrase_file;
  std::optional<std::string> state_dir;
  std::string backend = "auto";
  bool dry_run = false;
  bool json = false;
};

absl::StatusOr<Importing> ImportingOf(const ImportOptions& options) {
  if (options.out == "-") {
    return absl::InvalidArgumentError("a private key is never printed; name a file with --out");
  }
  Importing importing;
  importing.in = options.in;
  importing.out = options.out;
  importing.public_file = options.pub;
  if (options.to.has_value()) {
    KG_ASSIGN_OR_RETURN(importing.index, SignatureIndex::FromDecimal(*options.to));
  }
  importing.profile = options.profile;
  importing.protection.state_folder = options.state_dir;
  importing.backend = options.backend;
  importing.dry_run = options.dry_run;
  importing.on_wait = NoteWait("another run");
  return importing;
}

absl::Status RunImport(const ImportOptions& options) {
  KG_ASSIGN_OR_RETURN(Importing importing, ImportingOf(options));
  KG_ASSIGN_OR_RETURN(const auto lock, ReadIfGiven<Passphrase>(options.passphrase_file));
  if (lock.has_value()) importing.protection.passphrase = &*lock;
  ProgressBar bar;
  importing.report = [&, start = absl::Now()](double done) {
    if (done > 0) bar.Show(done, 0, 1, (absl::Now() - start) * ((1 - done) / done));
    return absl::OkStatus();
  };
  Engine engine(OwnEngine(/*threads=*/0));
  KG_ASSIGN_OR_RETURN(const ImportedKey key, ImportKey(importing, engine));
  bar.Clear();
  if (key.left_lower_trees) {
    Note("the tool's lower trees do not follow from the seeds, so the key goes on with new ones");
  }
  PrintRecord({{"file", options.dry_run ? "" : options.out},
               {"format", key.format},
               {"params", key.params},
               {"public_key", ToHex(key.public_key)},
               {"profile", key.profile},
               {"next_index", key.next_index.ToDecimal()},
               {"remaining", key.remaining.ToDecimal()}},
              options.json);
  return absl::OkStatus();
}

}  // namespace

void AddImportCommand(CommandLine& line) {
  Command command = line.AddCommand("import", "Take a stateful key over from another tool",
                                    "import --in wolf/key-000000.key --out root.key");
  auto& options = command.Keep<ImportOptions>();
  command.Add("--in", options.in, "The tool's private key, which is erased afterwards").Required();
  command.Add("-o,--out", options.out, "The new file").Required();
  command.Add(
      "--pub", options.pub,
      "The public key that verifiers trust (default: the file's own, or the .pub beside it)");
  command.Add("--to", options.to, "The next index to sign with (default: the file's own)");
  command.Add("--profile", options.profile, "The verifier that will check (default: the tool's)")
      .OneOf(ProfileNames());
  command.Add("--passphrase-file", options.passphrase_file,
              "Keep the key under this file's first line");
  command.Add("--state-dir", options.state_dir, "Bind the key to a high-water mark in this folder");
  command.Add("--backend", options.backend, "cpu keeps the seeds off any GPU (default: auto)")
      .OneOf({"cpu", "auto"});
  command.Switch("--dry-run", options.dry_run, "Check the root, and change neither file");
  AddJsonFlag(command, options.json);
  command.Runs([&] { return RunImport(options); });
}

}  // namespace keygrove
