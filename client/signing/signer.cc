#include "client/signing/signer.h"

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "client/signing/held_signer.h"
#include "keys/marks/file_mark.h"
#include "signing/file_key_store.h"
#include "signing/pkcs8_store.h"

namespace keygrove {

KeyAccess SignerOptions::Access() const {
  KeyAccess access;
  access.passphrase = passphrase;
  access.guarding.on_wait = on_wait;
  access.guarding.mark_is_lost = mark_is_lost;
  access.guarding.adopts = adopts;
  if (state_folder.has_value()) {
    access.guarding.open_mark = [this](const PrivateKey& key, MarkNeed need) {
      return OpenFileMark(*state_folder, key, need, on_wait);
    };
  }
  return access;
}

absl::StatusOr<std::unique_ptr<Signer>> Signer::Open(const std::filesystem::path& path,
                                                     const SignerOptions& options) {
  KG_ASSIGN_OR_RETURN(const std::optional<Link> link, LinkAt(path));
  if (!link.has_value()) return OpenFile(path, options);
  if (link->is_held()) {
    return AboutFile(path, absl::InvalidArgumentError(
                               "it is a link to a key on a server, and this needs the key's file"));
  }
  SignerOptions linked = options;
  linked.state_folder = link->FolderOfMark(linked.state_folder);
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Signer> signer, OpenFile(link->path, linked));
  KG_RETURN_IF_ERROR(CheckLeadsTo(*link, signer->public_key()));
  return signer;
}

absl::StatusOr<std::unique_ptr<Signer>> Signer::OpenFile(const std::filesystem::path& path,
                                                         const SignerOptions& options) {
  const KeyAccess access = options.Access();
  // A key that would be refused is not waited for.
  const absl::StatusOr<StoredKey> preview = PreviewKeyFile(path);
  if (!preview.ok()) {
    const std::optional<SecretBytes> file = PeekPkcs8(path);
    if (!file.has_value()) return preview.status();
    return OpenPkcs8(file->Reveal(), Shown(path), options);
  }
  if (absl::Status fits = access.CheckFits(*preview); !fits.ok()) return AboutFile(path, fits);
  KG_ASSIGN_OR_RETURN(std::unique_ptr<KeyStore> store,
                      OpenFileKeyStore(path, preview->key.params, options.on_wait));
  std::unique_ptr<Signer> signer(
      new Signer(std::move(store), {.devices = options.devices, .engine = options.engine}));
  KG_RETURN_IF_ERROR(signer->Load(access));
  return signer;
}

absl::StatusOr<std::unique_ptr<Signer>> Signer::OpenPkcs8(ByteView file, const std::string& name,
                                                          const SignerOptions& options) {
  const Computing computing = {.devices = options.devices, .engine = options.engine};
  const absl::StatusOr<Pkcs8Key> key = DecodePkcs8Key(file, options.passphrase);
  absl::StatusOr<std::unique_ptr<KeyStore>> store =
      key.ok() ? OpenPkcs8Store(name, *key, EngineTools(computing)) : key.status();
  if (!store.ok()) {
    return Reworded(store.status(), absl::StrCat(name, ": ", store.status().message()));
  }
  std::unique_ptr<Signer> signer(new Signer(*std::move(store), computing));
  KeyAccess access = options.Access();
  access.passphrase = nullptr;  // The store has the key in the clear.
  KG_RETURN_IF_ERROR(signer->Load(access));
  signer->SetMode(key->public_key.mode);
  return signer;
}

absl::StatusOr<std::unique_ptr<AnySigner>> OpenSigner(const std::filesystem::path& path,
                                                      const SignerOptions& options) {
  KG_ASSIGN_OR_RETURN(std::optional<Link> link, LinkAt(path));
  if (!link.has_value() || !link->is_held()) return Signer::Open(path, options);
  absl::StatusOr<std::unique_ptr<AnySigner>> signer = OpenHeldKey(*std::move(link), options);
  if (!signer.ok()) return AboutFile(path, signer.status());
  return signer;
}

absl::StatusOr<std::unique_ptr<AnySigner>> OpenHeldKey(Link link, const SignerOptions& options) {
  if (options.passphrase != nullptr || options.state_folder.has_value()) {
    return absl::InvalidArgumentError("a held key takes neither a passphrase nor a mark");
  }
  if (options.identity.has_value()) {
    std::error_code error;
    const std::filesystem::path folder = std::filesystem::absolute(*options.identity, error);
    if (error) return FileError("examine", *options.identity, error.value());
    for (Link::Server& server : link.servers) server.identity = folder;
  }
  return OpenHeldSigner(std::move(link), options.patience);
}

}  // namespace keygrove
