// keygrove move and adopt
#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/fleet/adopt_fleet.h"
#include "client/cli/output.h"
#include "client/cli/signing/key_flags.h"
#include "keys/marks/file_mark.h"
#include "signing/advancing.h"
#include "signing/move_key.h"

namespace keygrove {
namespace {

struct OwnershipOptions : KeyFlags {
  std::string out;
  std::optional<std::string> to;
  std::optional<std::string> fleet;
};

absl::Status RunMove(const OwnershipOptions& options) {
  if (options.out == "-") {
    return absl::InvalidArgumentError("a private key is never printed; name a file with --out");
  }
  SignerOptions signer_options;
  signer_options.state_folder = options.state_dir;
  signer_options.on_wait = NoteWait("a signer");
  KG_ASSIGN_OR_RETURN(const StoredKey moved,
                      MoveKey(options.key, options.out, signer_options.Access().guarding));
  Record record = {{"file", options.out}};
  if (CountsSignatures(moved.key.params)) {
    record.insert(record.end(), {{"next_index", moved.spent.ToDecimal()},
                                 {"remaining", (moved.key.range.end - moved.spent).ToDecimal()}});
  }
  PrintRecord(record, options.json);
  return absl::OkStatus();
}

absl::Status AdoptKey(const OwnershipOptions& options) {
  std::optional<SignatureIndex> index;
  if (options.to.has_value()) {
    KG_ASSIGN_OR_RETURN(index, SignatureIndex::FromDecimal(*options.to));
  }
  SignerOptions signer_options;
  signer_options.adopts = true;
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Signer> signer, options.Open(signer_options));
  if (index.has_value() && GivesUpAll(*signer, *index)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the key ends at index ", *index, ", so it would have no signature left to adopt"));
  }
  KG_RETURN_IF_ERROR(signer->Adopt(index));
  options.ReportPosition(*signer);
  return absl::OkStatus();
}

absl::Status RunAdopt(const OwnershipOptions& options) {
  const bool has_key = !options.key.empty();
  if (options.fleet.has_value() == (has_key || options.state_dir.has_value())) {
    return absl::InvalidArgumentError("name one thing to adopt: a key, --state-dir or --fleet");
  }
  if (has_key) return AdoptKey(options);
  if (options.to.has_value() || options.passphrase_file.has_value()) {
    return absl::InvalidArgumentError("--to and --passphrase-file are for a key");
  }
  if (options.fleet.has_value()) return RunAdoptFleet(*options.fleet, options.json);
  KG_ASSIGN_OR_RETURN(const uint64_t count, AdoptMarks(*options.state_dir, NoteWait("a signer")));
  if (count == 0) return AboutFile(*options.state_dir, absl::NotFoundError("it has no marks"));
  PrintRecord({{"state_dir", *options.state_dir}, {"marks", count}}, options.json);
  return absl::OkStatus();
}

}  // namespace

void AddOwnershipCommands(CommandLine& line) {
  Command move =
      line.AddCommand("move", "Move a key, so that it signs on wherever it is first used",
                      "move keys/key-000000.key --out travelling.key");
  auto& options = move.Keep<OwnershipOptions>();
  move.Add("key", options.key, "").Required();
  move.Add("-o,--out", options.out, "The new file").Required();
  move.Add("--state-dir", options.state_dir, "The folder of a bound key's high-water mark");
  AddJsonFlag(move, options.json);
  move.Runs([&] { return RunMove(options); });

  Command adopt =
      line.AddCommand("adopt", "Make a copy of a key, of marks or of a fleet the original",
                      "adopt keys/key-000000.key --to 200");
  adopt.Add("key", options.key, "");
  adopt.Add("--to", options.to, "The next index to sign with; a key that has signed needs it");
  adopt.Add("--state-dir", options.state_dir,
            "A folder of marks: the one to adopt or, beside a key, the one that has its mark");
  adopt.Add("--fleet", options.fleet, "A fleet's folder");
  adopt.Add("--passphrase-file", options.passphrase_file, "Its first line unlocks the key");
  AddJsonFlag(adopt, options.json);
  adopt.Runs([&] { return RunAdopt(options); });
}

}  // namespace keygrove
