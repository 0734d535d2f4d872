#include "keys/private/passphrase.h"

#include "base/aead.h"
#include "base/openssl.h"
#include "base/passphrase_file.h"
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

absl::StatusOr<Passphrase> Passphrase::Read(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(SecretBytes text, ReadPassphraseFile(path));
  return Passphrase(std::move(text));
}

absl::StatusOr<SecretBytes> Passphrase::DeriveKey(const LockedSeeds& locked) const {
  SecretBytes key(kAeadKeySize);
  const std::string_view text = AsText(text_.Reveal());
  if (EVP_PBE_scrypt(text.data(), text.size(), AsBytes(locked.salt).data(), locked.salt.size(),
                     uint64_t{1} << locked.log2_cost, /*r=*/8, /*p=*/1,
                     /*maxmem=*/uint64_t{2} << 30, key.RevealMutable().data(), key.size()) != 1) {
    return OpenSslError("derive a key from the passphrase");
  }
  return key;
}

absl::Status Passphrase::PrepareToLock() const {
  if (locking_key_.has_value()) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(locking_salt_, RandomText(kSaltSize));
  KG_ASSIGN_OR_RETURN(locking_key_, DeriveKey({kLog2Cost, locking_salt_, "", ""}));
  return absl::OkStatus();
}

absl::StatusOr<LockedSeeds> Passphrase::Lock(const SecretBytes& seeds, ByteView public_key) const {
  KG_RETURN_IF_ERROR(PrepareToLock());
  KG_ASSIGN_OR_RETURN(const std::string nonce, RandomText(kAeadNonceSize));
  KG_ASSIGN_OR_RETURN(const Bytes sealed,
                      AeadEncrypt(*locking_key_, AsBytes(nonce), public_key, seeds.Reveal()));
  return LockedSeeds{kLog2Cost, locking_salt_, nonce, std::string(AsText(sealed))};
}

absl::StatusOr<SecretBytes> Passphrase::Unlock(const LockedSeeds& locked,
                                               ByteView public_key) const {
  if (locked.log2_cost < 1 || locked.log2_cost > kMaxLog2Cost ||
      locked.nonce.size() != kAeadNonceSize || locked.ciphertext.size() <= kAeadTagSize) {
    return absl::InvalidArgumentError("the key file is damaged: its locked seeds are malformed");
  }
  KG_ASSIGN_OR_RETURN(const SecretBytes key, DeriveKey(locked));
  std::optional<SecretBytes> seeds =
      AeadDecrypt(key, AsBytes(locked.nonce), public_key, AsBytes(locked.ciphertext));
  if (!seeds.has_value()) return Refused("the passphrase is wrong");
  return *std::move(seeds);
}

}  // namespace keygrove
