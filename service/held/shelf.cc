#include "service/held/shelf.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "keys/public/link.h"
#include "service/log.h"
#include "signing/file_key_store.h"
#include "signing/finish_key.h"

namespace keygrove {
namespace {

constexpr std::string_view kHeldSuffix = ".key";

absl::Status IsLockedByAnother() { return absl::UnavailableError("another program has it locked"); }

}  // namespace

absl::StatusOr<Shelf> Shelf::Open(const std::filesystem::path& folder,
                                  std::shared_ptr<const IssuerKeys> issuers, Engine& engine) {
  KG_ASSIGN_OR_RETURN(Folder opened, Folder::Create(folder));
  KG_ASSIGN_OR_RETURN(const std::string stamp, StampOf(opened.fd(), folder));
  Shelf shelf(std::move(opened), engine, !stamp.empty());
  KG_RETURN_IF_ERROR(shelf.Follow(std::move(issuers)));
  return shelf;
}

absl::Status Shelf::Follow(std::shared_ptr<const IssuerKeys> issuers) const {
  if (issuers == locks_->load()->issuers) return absl::OkStatus();
  Locks locks = {generation() + 1, std::move(issuers), {}};
  std::vector<KeyPair> keys = locks.issuers->earlier;
  keys.insert(keys.begin(), locks.issuers->signing);
  for (const KeyPair& issuer : keys) {
    KG_ASSIGN_OR_RETURN(SecretBytes key, DeriveFromIssuer(issuer, "keygrove held keys 1"));
    KG_RETURN_IF_ERROR(locks.all.emplace_back(Passphrase::FromKey(std::move(key))).PrepareToLock());
  }
  locks_->store(std::make_shared<const Locks>(std::move(locks)));
  return absl::OkStatus();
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
  const std::shared_ptr<const Locks> locks = locks_->load();
  const Protection protection = {.passphrase = &locks->all.front(), .state_folder = std::nullopt};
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

absl::StatusOr<bool> Shelf::Relock(const std::string& name, const Passphrase& present,
                                   const Passphrase& next) const {
  KG_ASSIGN_OR_RETURN(StateFile file, StateFile::Open(PathOf(name), &IsLockedByAnother));
  KG_ASSIGN_OR_RETURN(const SecretBytes content, file.Read(kMaxKeyFileSize));
  KG_ASSIGN_OR_RETURN(const Owner owner, OwnerOf(content.Reveal()));
  KG_ASSIGN_OR_RETURN(const std::string stamp, file.Stamp());
  // Rewriting a copy would make it an original.
  if (!FitsStamp(owner, stamp)) return false;
  KG_ASSIGN_OR_RETURN(StoredKey stored, DecodeKeyFile(content.Reveal()));
  const Bytes public_key = PublicKeyOf(stored.key);
  KG_ASSIGN_OR_RETURN(const SecretBytes seeds,
                      present.Unlock(stored.locked_seeds.value_or(LockedSeeds()), public_key));
  KG_ASSIGN_OR_RETURN(stored.locked_seeds, next.Lock(seeds, public_key));
  const SecretBytes changed = EncodeKeyFile(stored);
  KG_RETURN_IF_ERROR(file.ReplaceStamped(OwnedBy(owner, changed.Reveal()), OldVersion::kErased));
  LogInfo("relocked", {{"key", name}});
  return true;
}

absl::StatusOr<std::unique_ptr<KeySigner>> Shelf::OpenSigner(const std::string& name) const {
  const std::shared_ptr<const Locks> locks = locks_->load();
  KG_ASSIGN_OR_RETURN(const StoredKey preview, Preview(name));
  auto lock = std::ranges::find_if(locks->all, [&](const Passphrase& each) {
    return !preview.locked_seeds.has_value() ||
           each.Unlock(*preview.locked_seeds, PublicKeyOf(preview.key)).ok();
  });
  if (lock == locks->all.end()) {
    return absl::InternalError("it is locked with another issuer.key than the server has now");
  }
  if (lock != locks->all.begin()) {
    KG_ASSIGN_OR_RETURN(const bool is_relocked, Relock(name, *lock, locks->all.front()));
    if (is_relocked) lock = locks->all.begin();
  }
  KeyAccess access;
  access.passphrase = &*lock;
  access.guarding.adopts = true;
  // Where there are stamps, the state's folder needs nothing outside it.
  access.guarding.uses_account = !has_stamps_;
  access.guarding.on_wait = &IsLockedByAnother;
  KG_ASSIGN_OR_RETURN(std::unique_ptr<KeyStore> store,
                      OpenFileKeyStore(PathOf(name), preview.key.params, access.guarding.on_wait));
  return KeySigner::Open(std::move(store), access, {.engine = engine_});
}

}  // namespace keygrove
