#include "keys/sealing/batch_key.h"

#include "base/crypto/aead.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

Bytes AssociatedData(const BatchKey::Label& label) {
  return Join({BigEndian(label.index, 8), BigEndian(label.public_key.size(), 4), label.public_key,
               AsBytes(label.suffix)});
}

}  // namespace

absl::StatusOr<BatchKey> BatchKey::Draw(const Sealer& sealer) {
  KG_ASSIGN_OR_RETURN(SecretBytes key, SecretBytes::Random(kAeadKeySize));
  KG_ASSIGN_OR_RETURN(Bytes sealed, sealer.Seal(key.Reveal()));
  return BatchKey(std::move(key), std::move(sealed));
}

absl::StatusOr<BatchKey> BatchKey::Open(const KeyPair& recipient, ByteView sealed) {
  KG_ASSIGN_OR_RETURN(SecretBytes key, Unseal(recipient, sealed));
  if (key.size() != kAeadKeySize) return Refused("its batch key has the wrong size");
  return BatchKey(std::move(key), ToBytes(sealed));
}

// A key encrypts some thousands of files at most, so random nonces do not repeat.
absl::StatusOr<Bytes> BatchKey::Encrypt(const Label& label, ByteView content) const {
  KG_ASSIGN_OR_RETURN(const SecretBytes nonce, SecretBytes::Random(kAeadNonceSize));
  KG_ASSIGN_OR_RETURN(const Bytes encrypted,
                      AeadEncrypt(key_, nonce.Reveal(), AssociatedData(label), content));
  return Join({nonce.Reveal(), encrypted});
}

absl::StatusOr<SecretBytes> BatchKey::Decrypt(const Label& label, ByteView encrypted) const {
  if (encrypted.size() < kAeadNonceSize) return Refused("it is truncated");
  std::optional<SecretBytes> content =
      AeadDecrypt(key_, encrypted.first(kAeadNonceSize), AssociatedData(label),
                  encrypted.subspan(kAeadNonceSize));
  if (!content.has_value()) return Refused("it is damaged, or it is another file's envelope");
  return *std::move(content);
}

}  // namespace keygrove
