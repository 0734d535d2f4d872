// keygrove passphrase
#include "base/files/passphrase_file.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "keys/private/key_file.h"
#include "keys/private/owner.h"
#include "keys/sealing/key_pair.h"
#include "rpc/identity_folder.h"
#include "service/layout.h"

namespace keygrove {
namespace {

struct PassphraseOptions {
  std::string key;
  std::optional<std::string> present_file;
  std::optional<std::string> new_file;
  bool remove = false;
  bool json = false;
};

// Rewriting a copy would make it an original.
absl::StatusOr<Owner> OwnerToKeep(const StateFile& file, ByteView content) {
  if (!LooksLikeKeyFile(content)) return Owner();
  KG_ASSIGN_OR_RETURN(Owner owner, OwnerOf(content));
  KG_ASSIGN_OR_RETURN(const std::string stamp, file.Stamp());
  if (!FitsStamp(owner, stamp)) return KeyIsCopy(Shown(file.path()));
  return owner;
}

// Neither a server nor a client could read it afterwards.
absl::Status CheckIsNoTlsKey(const std::filesystem::path& path) {
  const ConfigFolder config = {path.parent_path()};
  const IdentityFolder identity = {path.parent_path()};
  if (path != config.key() && path != identity.key()) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const bool has_certificate,
                      Exists(path == config.key() ? config.certificate() : identity.certificate()));
  if (!has_certificate) return absl::OkStatus();
  return AboutFile(path, absl::InvalidArgumentError("a key for TLS cannot have a passphrase"));
}

absl::Status RunPassphrase(const PassphraseOptions& options) {
  if (options.remove == options.new_file.has_value()) {
    return absl::InvalidArgumentError("give either --new-passphrase-file or --remove");
  }
  KG_ASSIGN_OR_RETURN(const SecretBytes present, ReadPassphraseIfGiven(options.present_file));
  KG_ASSIGN_OR_RETURN(const SecretBytes next, ReadPassphraseIfGiven(options.new_file));
  // Under the signers' lock, so that no signature's new index is written over.
  KG_ASSIGN_OR_RETURN(StateFile file, StateFile::Open(options.key, NoteWait("a signer")));
  KG_ASSIGN_OR_RETURN(const SecretBytes content, file.Read(kMaxKeyFileSize));
  const absl::StatusOr<Owner> owner = OwnerToKeep(file, content.Reveal());
  if (!owner.ok()) return AboutFile(options.key, owner.status());
  if (!options.remove && !LooksLikeKeyFile(content.Reveal())) {
    KG_RETURN_IF_ERROR(CheckIsNoTlsKey(options.key));
  }
  const auto relock = LooksLikeKeyFile(content.Reveal()) ? &RelockKeyFile : &RelockKeyPairFile;
  const absl::StatusOr<SecretBytes> changed =
      relock(content.Reveal(), present.Reveal(), next.Reveal());
  if (!changed.ok()) return AboutFile(options.key, changed.status());
  KG_RETURN_IF_ERROR(file.ReplaceStamped(OwnedBy(*owner, changed->Reveal()), OldVersion::kErased));
  PrintRecord({{"file", options.key}, {"passphrase", !options.remove}}, options.json);
  return absl::OkStatus();
}

}  // namespace

void AddPassphraseCommand(CommandLine& line) {
  Command command = line.AddCommand(
      "passphrase", "Set, change or remove a private key's passphrase, in place",
      "passphrase --key vault.key --passphrase-file old.txt --new-passphrase-file new.txt");
  auto& options = command.Keep<PassphraseOptions>();
  command.Add("-k,--key", options.key, "A signing, recipient, issuer or authority key").Required();
  command.Add("--passphrase-file", options.present_file, "Its first line unlocks the key now");
  command.Add("--new-passphrase-file", options.new_file, "Its first line will unlock the key");
  command.Switch("--remove", options.remove, "Leave the key without a passphrase");
  AddJsonFlag(command, options.json);
  command.Runs([&] { return RunPassphrase(options); });
}

}  // namespace keygrove
