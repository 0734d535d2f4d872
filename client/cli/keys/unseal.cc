// keygrove unseal
#include "signing/unseal.h"

#include "absl/strings/str_cat.h"
#include "base/files/passphrase_file.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/keys/any_key.h"
#include "client/cli/output.h"
#include "client/cli/trust_flags.h"

namespace keygrove {
namespace {

struct UnsealOptions {
  std::string in;
  std::string key;
  std::string out;
  TrustFlags trust;
  std::optional<std::string> passphrase_file;
  std::optional<std::string> key_passphrase_file;
  std::optional<std::string> state_dir;
  bool portable = false;
  bool remove = false;
  bool keep = false;
  bool dry_run = false;
  bool json = false;
};

absl::StatusOr<Unsealing> UnsealingOf(const UnsealOptions& options) {
  if (options.remove && (options.keep || options.dry_run)) {
    return absl::InvalidArgumentError("--remove goes with neither --keep nor --dry-run");
  }
  Unsealing unsealing;
  unsealing.in = options.in;
  unsealing.out = options.out.empty() ? NameWhenOpened(options.in) : options.out;
  if (unsealing.out == unsealing.in && !options.dry_run) {
    return absl::InvalidArgumentError("name the opened key's file with --out");
  }
  if (unsealing.out == "-") {
    return absl::InvalidArgumentError("a private key is never printed; name a file with --out");
  }
  KG_ASSIGN_OR_RETURN(unsealing.trust, options.trust.Read());
  unsealing.protection.state_folder = options.state_dir;
  unsealing.protection.portable = options.portable;
  if (options.remove) unsealing.leftover = Unsealing::Leftover::kRemoved;
  if (options.keep) unsealing.leftover = Unsealing::Leftover::kKept;
  unsealing.dry_run = options.dry_run;
  unsealing.on_wait = NoteWait("another run");
  return unsealing;
}

absl::Status RunUnseal(const UnsealOptions& options) {
  KG_ASSIGN_OR_RETURN(Unsealing unsealing, UnsealingOf(options));
  KG_ASSIGN_OR_RETURN(const SecretBytes passphrase,
                      ReadPassphraseIfGiven(options.key_passphrase_file));
  KG_ASSIGN_OR_RETURN(const KeyPair recipient,
                      KeyPair::Read(options.key, KeyUse::kRecipient, passphrase.Reveal()));
  KG_ASSIGN_OR_RETURN(const auto lock, ReadIfGiven<Passphrase>(options.passphrase_file));
  if (lock.has_value()) unsealing.protection.passphrase = &*lock;
  KG_ASSIGN_OR_RETURN(const UnsealedKey key, UnsealFile(unsealing, recipient));
  const Origin origin = key.origin.value_or(Origin());
  if (origin.holders.size() > 1) {
    Note(absl::StrCat("this key's seeds have ", origin.holders.size(),
                      " holders, each of whom can compute all its sectors"));
  }
  Record record = {{"file", options.dry_run ? "" : unsealing.out.string()},
                   {"public_key", ToHex(key.public_key)},
                   {"trusted", !key.issuer.empty()},
                   {"issuer", key.issuer}};
  DescribeRequestOf(origin, record);
  PrintRecord(record, options.json);
  return absl::OkStatus();
}

}  // namespace

void AddUnsealCommand(CommandLine& line) {
  Command unseal = line.AddCommand("unseal", "Open a sealed key",
                                   "unseal --in sealed/key-000000.key.sealed --key vault.key");
  auto& options = unseal.Keep<UnsealOptions>();
  unseal.Add("--in", options.in, "The .sealed file, which gets .opened added to its name")
      .Required();
  unseal.Add("-k,--key", options.key, "The recipient's private key").Required();
  unseal.Add("--key-passphrase-file", options.key_passphrase_file,
             "Its first line unlocks the recipient's key");
  unseal.Add("-o,--out", options.out, "The new file (default: the name without .sealed)");
  options.trust.Add(unseal);
  unseal.Add("--passphrase-file", options.passphrase_file,
             "Keep the key under this file's first line");
  unseal.Add("--state-dir", options.state_dir, "Bind the key to a high-water mark in this folder");
  unseal.Switch("--portable", options.portable, "Let the key sign wherever it is first used");
  unseal.Switch("--remove", options.remove, "Delete the sealed file once the key is stored");
  unseal.Switch("--keep", options.keep, "Leave the sealed file as it is, as on read-only media");
  unseal.Switch("--dry-run", options.dry_run, "Check that the file opens, and write nothing");
  AddJsonFlag(unseal, options.json);
  unseal.Runs([&] { return RunUnseal(options); });
}

}  // namespace keygrove
