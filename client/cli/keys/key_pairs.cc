// keygrove recipient and issuer
#include "absl/strings/str_cat.h"
#include "base/files/passphrase_file.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "fleet/handout/own_recipients.h"
#include "keys/sealing/key_pair_files.h"

namespace keygrove {
namespace {

struct KeyPairOptions {
  std::string out;
  std::optional<std::string> passphrase_file;
  bool json = false;
};

absl::Status MakeKeyPair(const KeyPairOptions& options, KeyUse use) {
  KG_ASSIGN_OR_RETURN(const SecretBytes passphrase, ReadPassphraseIfGiven(options.passphrase_file));
  KG_ASSIGN_OR_RETURN(const KeyPairFiles files,
                      KeyPairFiles::Make(options.out, use, passphrase.Reveal()));
  if (!files.remembering.ok()) {
    Note(
        absl::StrCat(files.remembering.message(), ", so what this issuer signs will need --trust"));
  }
  if (use == KeyUse::kRecipient) {
    const absl::StatusOr<PublicHalf> made = PublicHalf::Read(files.public_file, use);
    const absl::Status remembering = made.ok() ? RememberOwnRecipient(*made) : made.status();
    if (!remembering.ok()) {
      Note(absl::StrCat(remembering.message(), ", so `take` may need --recipient"));
    }
  }
  PrintRecord({{"private_file", files.private_file},
               {"public_file", files.public_file},
               {"fingerprint", files.fingerprint}},
              options.json);
  return absl::OkStatus();
}

void AddKeyPairCommand(Command command, KeyUse use) {
  auto& options = command.Keep<KeyPairOptions>();
  command.Add("-o,--out", options.out, "Writes this name with .key and with .pub added").Required();
  command.Add("--passphrase-file", options.passphrase_file,
              "Keep the private key under this file's first line");
  AddJsonFlag(command, options.json);
  command.Runs([&options, use] { return MakeKeyPair(options, use); });
}

}  // namespace

void AddKeyPairCommands(CommandLine& line) {
  AddKeyPairCommand(
      line.AddCommand("recipient", "Make an ML-KEM key pair that keys can be sealed to",
                      "recipient --out vault"),
      KeyUse::kRecipient);
  AddKeyPairCommand(
      line.AddCommand("issuer", "Make an ML-DSA key pair that signs manifests and seals",
                      "issuer --out factory"),
      KeyUse::kIssuer);
}

}  // namespace keygrove
