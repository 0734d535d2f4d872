#include "client/signing/signer.h"

#include "keys/marks/file_mark.h"
#include "signing/file_key_store.h"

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
  const KeyAccess access = options.Access();
  // A key that would be refused is not waited for.
  KG_ASSIGN_OR_RETURN(const StoredKey preview, PreviewKeyFile(path));
  if (absl::Status fits = access.CheckFits(preview); !fits.ok()) return AboutFile(path, fits);
  KG_ASSIGN_OR_RETURN(std::unique_ptr<KeyStore> store,
                      OpenFileKeyStore(path, preview.key.params, options.on_wait));
  std::unique_ptr<Signer> signer(
      new Signer(std::move(store), {.devices = options.devices, .engine = options.engine}));
  KG_RETURN_IF_ERROR(signer->Load(access));
  return signer;
}

}  // namespace keygrove
