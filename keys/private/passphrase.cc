#include "keys/private/passphrase.h"

#include "absl/strings/str_cat.h"
#include "base/crypto/aead.h"
#include "base/crypto/openssl.h"
#include "base/files/passphrase_file.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// 128 MiB and some tenths of a second. A file may ask for up to 1 GiB.
constexpr uint32_t kLog2Cost = 17;
constexpr uint32_t kMaxLog2Cost = 20;
constexpr size_t kSaltSize = 16;

absl::StatusOr<std::string> RandomText(size_t size) {
  KG_ASSIGN_OR_RETURN(const SecretBytes bytes, SecretBytes::Random(size));
  return std::string(AsText(bytes.Reveal()));
}

}  // namespace

Passphrase Passphrase::FromKey(SecretBytes key) {
  Passphrase passphrase(std::move(key));
  passphrase.is_guessable_ = false;
  return passphrase;
}

absl::StatusOr<Passphrase> Passphrase::Read(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(SecretBytes text, ReadPassphraseFile(path));
  return Passphrase(std::move(text));
}

absl::StatusOr<SeedLock> Passphrase::Derive(uint32_t log2_cost, std::string salt) const {
  SecretBytes key(kAeadKeySize);
  const std::string_view text = AsText(text_.Reveal());
  if (EVP_PBE_scrypt(text.data(), text.size(), AsBytes(salt).data(), salt.size(),
                     uint64_t{1} << log2_cost, /*r=*/8, /*p=*/1,
                     /*maxmem=*/uint64_t{2} << 30, key.RevealMutable().data(), key.size()) != 1) {
    return OpenSslError("derive a key from the passphrase");
  }
  return SeedLock(log2_cost, std::move(salt), std::move(key),
                  is_guessable_ ? HintForWrongPassphrase(text_.Reveal()) : "");
}

absl::Status Passphrase::PrepareToLock() const {
  if (own_lock_.has_value()) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(std::string salt, RandomText(kSaltSize));
  KG_ASSIGN_OR_RETURN(own_lock_, Derive(is_guessable_ ? kLog2Cost : 1, std::move(salt)));
  return absl::OkStatus();
}

absl::StatusOr<LockedSeeds> Passphrase::Lock(const SecretBytes& seeds, ByteView public_key) const {
  KG_RETURN_IF_ERROR(PrepareToLock());
  return own_lock_->Lock(seeds, public_key);
}

absl::StatusOr<SecretBytes> Passphrase::Unlock(const LockedSeeds& locked,
                                               ByteView public_key) const {
  KG_ASSIGN_OR_RETURN(const SeedLock lock, LockOf(locked));
  return lock.Unlock(locked, public_key);
}

absl::StatusOr<SeedLock> Passphrase::LockOf(const LockedSeeds& locked) const {
  if (locked.log2_cost < 1 || locked.log2_cost > kMaxLog2Cost ||
      locked.nonce.size() != kAeadNonceSize || locked.ciphertext.size() <= kAeadTagSize) {
    return absl::InvalidArgumentError("the key file is damaged: its locked seeds are malformed");
  }
  return Derive(locked.log2_cost, locked.salt);
}

absl::StatusOr<LockedSeeds> SeedLock::Lock(const SecretBytes& seeds, ByteView public_key) const {
  KG_ASSIGN_OR_RETURN(const std::string nonce, RandomText(kAeadNonceSize));
  KG_ASSIGN_OR_RETURN(const Bytes sealed,
                      AeadEncrypt(key_, AsBytes(nonce), public_key, seeds.Reveal()));
  return LockedSeeds{log2_cost_, salt_, nonce, std::string(AsText(sealed))};
}

absl::StatusOr<SecretBytes> SeedLock::Unlock(const LockedSeeds& locked, ByteView public_key) const {
  std::optional<SecretBytes> seeds =
      AeadDecrypt(key_, AsBytes(locked.nonce), public_key, AsBytes(locked.ciphertext));
  if (!seeds.has_value()) return Refused(absl::StrCat("the passphrase is wrong", hint_));
  return *std::move(seeds);
}

}  // namespace keygrove
