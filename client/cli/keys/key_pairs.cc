// keygrove recipient and issuer
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/files/file_io.h"
#include "base/files/passphrase_file.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "keys/sealing/key_pair.h"
#include "keys/sealing/trust.h"

namespace keygrove {
namespace {

struct KeyPairOptions {
  std::string out;
  std::optional<std::string> passphrase_file;
  bool json = false;
};

absl::Status MakeKeyPair(const KeyPairOptions& options, KeyUse use) {
  const std::string stem(absl::StripSuffix(options.out, ".key"));
  const std::string private_file = stem + ".key";
  const std::string public_file = stem + ".pub";
  for (const std::string& file : {private_file, public_file}) {
    KG_ASSIGN_OR_RETURN(const bool exists, Exists(file));
    if (exists) return AboutFile(file, absl::AlreadyExistsError("it exists"));
  }
  KG_ASSIGN_OR_RETURN(const SecretBytes passphrase, ReadPassphraseIfGiven(options.passphrase_file));
  KG_ASSIGN_OR_RETURN(const KeyPair pair, KeyPair::Generate(use));
  KG_RETURN_IF_ERROR(pair.WritePrivate(private_file, passphrase.Reveal()));
  if (absl::Status written = pair.WritePublic(public_file); !written.ok()) {
    unlink(private_file.c_str());  // Nothing was sealed to it or signed by it.
    return written;
  }
  if (use == KeyUse::kIssuer) {
    if (const absl::Status kept = RememberOwnIssuer(pair.public_half()); !kept.ok()) {
      Note(absl::StrCat(kept.message(), ", so what this issuer signs will need --trust"));
    }
  }
  PrintRecord({{"private_file", private_file},
               {"public_file", public_file},
               {"fingerprint", pair.public_half().fingerprint()}},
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
