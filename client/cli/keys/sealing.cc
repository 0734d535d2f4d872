// keygrove recipient, issuer and unseal
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/files/file_io.h"
#include "base/files/passphrase_file.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "keys/sealing/key_pair.h"
#include "keys/sealing/sealed_file.h"
#include "keys/sealing/trust.h"
#include "signing/unseal.h"

namespace keygrove {
namespace {

struct SealingOptions {
  std::string in;
  std::string key;
  std::string out;
  std::optional<std::string> trust;
  std::optional<std::string> passphrase_file;
  std::optional<std::string> key_passphrase_file;
  bool remove = false;
  bool json = false;
};

absl::Status MakeKeyPair(const SealingOptions& options, KeyUse use) {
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

absl::Status RunUnseal(const SealingOptions& options) {
  const std::string out =
      options.out.empty() ? std::string(absl::StripSuffix(options.in, kSealedSuffix)) : options.out;
  if (out == options.in) return absl::InvalidArgumentError("name the opened key's file with --out");
  if (out == "-") {
    return absl::InvalidArgumentError("a private key is never printed; name a file with --out");
  }
  KG_ASSIGN_OR_RETURN(const SecretBytes passphrase,
                      ReadPassphraseIfGiven(options.key_passphrase_file));
  KG_ASSIGN_OR_RETURN(const KeyPair recipient,
                      KeyPair::Read(options.key, KeyUse::kRecipient, passphrase.Reveal()));
  KG_ASSIGN_OR_RETURN(const auto trusted, ReadIfGiven<PublicHalf>(options.trust, KeyUse::kIssuer));
  KG_ASSIGN_OR_RETURN(const auto lock, ReadIfGiven<Passphrase>(options.passphrase_file));
  const Unsealing unsealing = {options.in,     out,
                               trusted,        {lock.has_value() ? &*lock : nullptr, std::nullopt},
                               options.remove, NoteWait("another run")};
  KG_ASSIGN_OR_RETURN(const Bytes public_key, UnsealFile(unsealing, recipient));
  if (!options.remove) {
    Warn(absl::StrCat(Shown(options.in), " is a second copy of the key: never open it again"));
  }
  if (!trusted.has_value()) Warn("anyone can seal a key; give --trust to check who made this one");
  PrintRecord({{"file", out}, {"public_key", ToHex(public_key)}, {"trusted", trusted.has_value()}},
              options.json);
  return absl::OkStatus();
}

void AddKeyPairCommand(Command command, KeyUse use) {
  auto& options = command.Keep<SealingOptions>();
  command.Add("-o,--out", options.out, "Writes this name with .key and with .pub added").Required();
  command.Add("--passphrase-file", options.passphrase_file,
              "Keep the private key under this file's first line");
  AddJsonFlag(command, options.json);
  command.Runs([&options, use] { return MakeKeyPair(options, use); });
}

}  // namespace

void AddSealingCommands(CommandLine& line) {
  AddKeyPairCommand(
      line.AddCommand("recipient", "Make an ML-KEM key pair that keys can be sealed to",
                      "recipient --out vault"),
      KeyUse::kRecipient);
  AddKeyPairCommand(
      line.AddCommand("issuer", "Make an ML-DSA key pair that signs manifests and seals",
                      "issuer --out factory"),
      KeyUse::kIssuer);
  Command unseal =
      line.AddCommand("unseal", "Open a sealed key",
                      "unseal --in sealed/key-000000.key.sealed --key vault.key --remove");
  auto& options = unseal.Keep<SealingOptions>();
  unseal.Add("--in", options.in, "The .sealed file").Required();
  unseal.Add("-k,--key", options.key, "The recipient's private key").Required();
  unseal.Add("--key-passphrase-file", options.key_passphrase_file,
             "Its first line unlocks the recipient's key");
  unseal.Add("-o,--out", options.out, "The new file (default: the name without .sealed)");
  unseal.Add("--trust", options.trust, "The public key of the issuer that must have signed it");
  unseal.Add("--passphrase-file", options.passphrase_file,
             "Keep the key under this file's first line");
  unseal.Switch("--remove", options.remove, "Delete the sealed file once the key is stored");
  AddJsonFlag(unseal, options.json);
  unseal.Runs([&] { return RunUnseal(options); });
}

}  // namespace keygrove
