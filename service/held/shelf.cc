#include "service/held/shelf.h"

#include <openssl/kdf.h>

#include "absl/strings/strip.h"
#include "base/crypto/aead.h"
#include "base/status_macros.h"
#include "keys/public/link.h"
#include "signing/file_key_store.h"
#include "signing/finish_key.h"

namespace keygrove {
namespace {

constexpr std::string_view kHeldSuffix = ".key";

// HKDF-SHA256 of the private key as FIPS 204 encodes it, which no change of PKCS#8 or of its
// passphrase affects.
absl::StatusOr<SecretBytes> DeriveLock(const KeyPair& issuer) {
  constexpr std::string_view kPurpose = "keygrove held keys 1";
  size_t size = 0;
  EVP_PKEY_get_raw_private_key(issuer.get(), nullptr, &size);
  SecretBytes raw(size);
  SecretBytes lock(kAeadKeySize);
  size_t lock_size = lock.size();
  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> hkdf(EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, nullptr));
  if (size == 0 ||
      EVP_PKEY_get_raw_private_key(issuer.get(), raw.RevealMutable().data(), &size) != 1 ||
      hkdf == nullptr || EVP_PKEY_derive_init(hkdf.get()) != 1 ||
      EVP_PKEY_CTX_set_hkdf_md(hkdf.get(), EVP_sha256()) != 1 ||
      EVP_PKEY_CTX_set1_hkdf_key(hkdf.get(), raw.Reveal().data(), static_cast<int>(size)) != 1 ||
      EVP_PKEY_CTX_add1_hkdf_info(hkdf.get(), AsBytes(kPurpose).data(), kPurpose.size()) != 1 ||
      EVP_PKEY_derive(hkdf.get(), lock.RevealMutable().data(), &lock_size) != 1) {
    return OpenSslError("derive the lock of the held keys");
  }
  return lock;
}

}  // namespace

absl::StatusOr<Shelf> Shelf::Open(const std::filesystem::path& folder, const KeyPair& issuer,
                                  Engine& engine) {
  KG_ASSIGN_OR_RETURN(Folder opened, Folder::Create(folder));
  KG_ASSIGN_OR_RETURN(const std::string stamp, StampOf(opened.fd(), folder));
  KG_ASSIGN_OR_RETURN(SecretBytes key, DeriveLock(issuer));
  Passphrase lock = Passphrase::FromKey(std::move(key));
  KG_RETURN_IF_ERROR(lock.PrepareToLock());
  return Shelf(std::move(opened), std::move(lock), engine, !stamp.empty());
}

std::filesystem::path Shelf::PathOf(const std::string& name) const {
  return folder_.path() / (name + std::string(kHeldSuffix));
}

absl::StatusOr<std::vector<std::string>> Shelf::Names() const {
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> files, folder_.List());
  std::vector<std::string> names;
  for (std::string_view file : files) {
    if (absl::ConsumeSuffix(&file, kHeldSuffix) && CheckHeldKeyName(file).ok()) {
      names.emplace_back(file);
    }
  }
  return names;
}

absl::StatusOr<bool> Shelf::Has(const std::string& name) const {
  return StateFile::IsThere(PathOf(name));
}

absl::StatusOr<StoredKey> Shelf::Preview(const std::string& name) const {
  return PreviewKeyFile(PathOf(name));
}

absl::Status Shelf::Put(const std::string& name, const StoredKey& stored) const {
  const Protection protection = {.passphrase = &lock_, .state_folder = std::nullopt};
  KG_ASSIGN_OR_RETURN(const Owner owner, OwnerOfNewKeys(stored.key.params, protection, folder_));
  SecretBytes open = EncodeKeyFile(stored);
  KG_ASSIGN_OR_RETURN(StoredKey copy, DecodeKeyFile(open.Reveal()));
  KG_ASSIGN_OR_RETURN(const SecretBytes locked,
                      FinishKey(std::move(open), std::move(copy), protection));
  return WriteNewFiles(folder_, {NewKeyFile(PathOf(name).filename(), locked.Reveal(), owner)});
}

absl::Status Shelf::Erase(const std::string& name) const {
  KG_ASSIGN_OR_RETURN(const bool is_there, Has(name));
  if (!is_there) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(StateFile file, StateFile::Open(PathOf(name), nullptr));
  return file.Remove(OldVersion::kErased);
}

absl::StatusOr<std::unique_ptr<KeySigner>> Shelf::OpenSigner(const std::string& name) const {
  KeyAccess access;
  access.passphrase = &lock_;
  access.guarding.adopts = true;
  // Where there are stamps, the state's folder needs nothing outside it.
  access.guarding.uses_account = !has_stamps_;
  access.guarding.on_wait = [] { return absl::UnavailableError("another program has it locked"); };
  KG_ASSIGN_OR_RETURN(const StoredKey preview, Preview(name));
  if (preview.locked_seeds.has_value() &&
      !lock_.Unlock(*preview.locked_seeds, PublicKeyOf(preview.key)).ok()) {
    return absl::InternalError("it is locked with another issuer.key than the server has now");
  }
  KG_ASSIGN_OR_RETURN(std::unique_ptr<KeyStore> store,
                      OpenFileKeyStore(PathOf(name), preview.key.params, access.guarding.on_wait));
  return KeySigner::Open(std::move(store), access, {.engine = engine_});
}

}  // namespace keygrove
