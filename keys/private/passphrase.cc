#include "keys/private/passphrase.h"

#include <algorithm>

#include "base/openssl.h"
#include "base/passphrase_file.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// 128 MiB and some tenths of a second. A file may ask for up to 1 GiB.
constexpr uint32_t kLog2Cost = 17;
constexpr uint32_t kMaxLog2Cost = 20;
constexpr size_t kSaltSize = 16;
constexpr size_t kNonceSize = 12;
constexpr size_t kTagSize = 16;

absl::StatusOr<std::string> RandomText(size_t size) {
  KG_ASSIGN_OR_RETURN(const SecretBytes bytes, SecretBytes::Random(size));
  return std::string(AsText(bytes.Reveal()));
}

// Writes `tag` when it encrypts, and checks it when it decrypts.
bool RunGcm(bool encrypt, const SecretBytes& key, std::string_view nonce, ByteView associated,
            ByteView in, uint8_t* out, uint8_t* tag) {
  const Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> owner(EVP_CIPHER_CTX_new());
  EVP_CIPHER_CTX* context = owner.get();
  int size = 0;
  return context != nullptr &&
         EVP_CipherInit_ex2(context, EVP_aes_256_gcm(), key.Reveal().data(), AsBytes(nonce).data(),
                            encrypt ? 1 : 0, nullptr) == 1 &&
         EVP_CipherUpdate(context, nullptr, &size, associated.data(), associated.size()) == 1 &&
         EVP_CipherUpdate(context, out, &size, in.data(), in.size()) == 1 &&
         (encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, kTagSize, tag) == 1) &&
         EVP_CipherFinal_ex(context, out + size, &size) == 1 &&
         (!encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, kTagSize, tag) == 1);
}

}  // namespace

absl::StatusOr<Passphrase> Passphrase::Read(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(SecretBytes text, ReadPassphraseFile(path));
  return Passphrase(std::move(text));
}

absl::StatusOr<SecretBytes> Passphrase::DeriveKey(const LockedSeeds& locked) const {
  SecretBytes key(32);
  const std::string_view text = AsText(text_.Reveal());
  if (EVP_PBE_scrypt(text.data(), text.size(), AsBytes(locked.salt).data(), locked.salt.size(),
                     uint64_t{1} << locked.log2_cost, /*r=*/8, /*p=*/1,
                     /*maxmem=*/uint64_t{2} << 30, key.RevealMutable().data(), key.size()) != 1) {
    return OpenSslError("derive a key from the passphrase");
  }
  return key;
}

absl::StatusOr<LockedSeeds> Passphrase::Lock(const SecretBytes& seeds, ByteView public_key) const {
  if (!locking_key_.has_value()) {
    KG_ASSIGN_OR_RETURN(locking_salt_, RandomText(kSaltSize));
    KG_ASSIGN_OR_RETURN(locking_key_, DeriveKey({kLog2Cost, locking_salt_, "", ""}));
  }
  KG_ASSIGN_OR_RETURN(const std::string nonce, RandomText(kNonceSize));
  Bytes sealed(seeds.size() + kTagSize);
  if (!RunGcm(/*encrypt=*/true, *locking_key_, nonce, public_key, seeds.Reveal(), sealed.data(),
              &sealed[seeds.size()])) {
    return OpenSslError("encrypt the seeds");
  }
  return LockedSeeds{kLog2Cost, locking_salt_, nonce, std::string(AsText(sealed))};
}

absl::StatusOr<SecretBytes> Passphrase::Unlock(const LockedSeeds& locked,
                                               ByteView public_key) const {
  if (locked.log2_cost < 1 || locked.log2_cost > kMaxLog2Cost ||
      locked.nonce.size() != kNonceSize || locked.ciphertext.size() <= kTagSize) {
    return absl::InvalidArgumentError("the key file is damaged: its locked seeds are malformed");
  }
  KG_ASSIGN_OR_RETURN(const SecretBytes key, DeriveKey(locked));
  Bytes sealed = ToBytes(AsBytes(locked.ciphertext));
  SecretBytes seeds(sealed.size() - kTagSize);
  if (!RunGcm(/*encrypt=*/false, key, locked.nonce, public_key,
              ByteView(sealed).first(seeds.size()), seeds.RevealMutable().data(),
              &sealed[seeds.size()])) {
    return Refused("the passphrase is wrong");
  }
  return seeds;
}

}  // namespace keygrove
