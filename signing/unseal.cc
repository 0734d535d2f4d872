#include "signing/unseal.h"

#include <openssl/crypto.h>
#include <unistd.h>

#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "keys/formats/profile.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {
namespace {

struct Unsealed {
  SecretBytes content;
  Bytes public_key;
};

absl::StatusOr<Unsealed> OpenAndFinish(ByteView file, const Unsealing& unsealing,
                                       const KeyPair& recipient) {
  KG_ASSIGN_OR_RETURN(OpenedFile opened, OpenSealedFile(file, recipient, unsealing.trusted));
  const Protection& protection = unsealing.protection;
  Bytes public_key = opened.origin.has_value() ? opened.origin->public_key : Bytes();
  if (!LooksLikeKeyFile(opened.content.Reveal())) {
    if (protection.passphrase == nullptr && !protection.state_folder.has_value()) {
      return Unsealed{std::move(opened.content), std::move(public_key)};
    }
    return absl::InvalidArgumentError(
        "only a key in Keygrove's format can have a passphrase or a mark");
  }
  KG_ASSIGN_OR_RETURN(StoredKey stored, DecodeKeyFile(opened.content.Reveal()));
  if (opened.origin.has_value()) {
    if (PublicKeyOf(stored.key) != public_key) {
      return absl::InvalidArgumentError("the key inside is not the one that its trailer names");
    }
    KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(stored.key.profile));
    public_key = ToBytes(profile.Form(public_key));
  }
  KG_ASSIGN_OR_RETURN(SecretBytes content,
                      FinishKey(std::move(opened.content), std::move(stored), protection));
  return Unsealed{std::move(content), std::move(public_key)};
}

// Whether `out` already has this key, as after a run that was cut short. A key in Keygrove's format
// may have signed since.
absl::StatusOr<bool> HoldsTheKey(const std::filesystem::path& out, ByteView content) {
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(out));
  if (!exists) return false;
  KG_ASSIGN_OR_RETURN(const SecretBytes found, ReadFile(out, kMaxSealedFileSize));
  if (found.size() == content.size() &&
      CRYPTO_memcmp(found.Reveal().data(), content.data(), content.size()) == 0) {
    return true;
  }
  const absl::StatusOr<StoredKey> theirs = DecodeKeyFile(found.Reveal());
  const absl::StatusOr<StoredKey> ours = DecodeKeyFile(content);
  return theirs.ok() && ours.ok() && theirs->key.public_key == ours->key.public_key &&
         theirs->key.range == ours->key.range &&
         theirs->locked_seeds.has_value() == ours->locked_seeds.has_value();
}

// Whatever fails, one of the two files is left, or the next run removes the sealed one.
absl::Status ReplaceSealed(StateFile& sealed, const std::filesystem::path& out, ByteView content) {
  KG_ASSIGN_OR_RETURN(const bool was_open, HoldsTheKey(out, content));
  if (was_open) {
    KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(out.parent_path()));
    KG_RETURN_IF_ERROR(folder.Sync());
  } else {
    KG_RETURN_IF_ERROR(WriteNewFile(out, content, 0600));
  }
  absl::Status removed = sealed.Remove();
  if (!removed.ok() && !was_open && Exists(sealed.path()).value_or(false)) unlink(out.c_str());
  return removed;
}

}  // namespace

absl::StatusOr<Bytes> UnsealFile(const Unsealing& unsealing, const KeyPair& recipient) {
  const std::filesystem::path& in = unsealing.in;
  std::optional<StateFile> held;
  if (unsealing.removes) {
    KG_ASSIGN_OR_RETURN(held, StateFile::OpenToRemove(in, unsealing.on_wait));
  }
  KG_ASSIGN_OR_RETURN(const SecretBytes file, held.has_value() ? held->Read(kMaxSealedFileSize)
                                                               : ReadFile(in, kMaxSealedFileSize));
  const absl::StatusOr<Unsealed> key = OpenAndFinish(file.Reveal(), unsealing, recipient);
  if (!key.ok()) return AboutFile(in, key.status());
  if (held.has_value()) {
    KG_RETURN_IF_ERROR(ReplaceSealed(*held, unsealing.out, key->content.Reveal()));
    std::error_code ignored;  // A link that leads nowhere is no copy.
    if (std::filesystem::is_symlink(in, ignored)) unlink(in.c_str());
  } else {
    KG_RETURN_IF_ERROR(WriteNewFile(unsealing.out, key->content.Reveal(), 0600));
  }
  return key->public_key;
}

}  // namespace keygrove
