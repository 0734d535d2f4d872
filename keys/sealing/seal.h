// Encrypts to a recipient: CMS AuthEnvelopedData (RFC 5083) with a KEMRecipientInfo (RFC 9629),
// ML-KEM, HKDF-SHA256 and AES-256-GCM, all of it OpenSSL's.
#pragma once

#include "absl/status/statusor.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

// Thread-safe.
class Sealer {
 public:
  static absl::StatusOr<Sealer> For(PublicHalf recipient);

  const PublicHalf& recipient() const { return recipient_; }
  absl::StatusOr<Bytes> Seal(ByteView content) const;

 private:
  Sealer(PublicHalf recipient, std::shared_ptr<X509> holder)
      : recipient_(std::move(recipient)), holder_(std::move(holder)) {}

  PublicHalf recipient_;
  std::shared_ptr<X509> holder_;
};

// Whether it has the form of what Seal writes.
bool IsEnvelope(ByteView bytes);

// InvalidArgument if it is damaged, not authenticated, or sealed to another key.
absl::StatusOr<SecretBytes> Unseal(const KeyPair& recipient, ByteView sealed);

}  // namespace keygrove
