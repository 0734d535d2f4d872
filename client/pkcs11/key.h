// One key file or link in the token's folder.
//
// An open signer locks a local key against other processes. So a Key holds only public facts, and
// whoever needs a signer opens one for that call alone.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>

#include "base/bytes.h"
#include "base/owned.h"
#include "base/secret.h"
#include "client/pkcs11/boundary.h"

namespace keygrove::pkcs11 {

using PublicKeyHandle = Owned<keygrove_public_key, keygrove_public_key_free>;
using SignerWork = absl::FunctionRef<absl::Status(keygrove_signer*)>;

// Null while no one is logged in.
using Pin = std::shared_ptr<const SecretBytes>;
inline constexpr size_t kMaxPinSize = 4096;  // As for a passphrase in keygrove.h.

// RFC 8554 starts an HSS public key and signature with a count of levels, which has this size.
inline constexpr size_t kHssCountSize = 4;

struct Key {
  // Null for a set to which PKCS #11 gives no identifier.
  static absl::StatusOr<std::shared_ptr<const Key>> Read(const std::filesystem::path& path);

  // Waits while another process has the key. It uses the PIN only if the key has a passphrase.
  absl::Status WithSigner(const Pin& pin, SignerWork work) const;

  // PermissionDenied if it is wrong. Without `may_wait`, Unavailable while another has the key.
  absl::Status CheckPassphrase(const SecretBytes& passphrase, bool may_wait) const;

  // It refuses a signature that lacks HSS's leading count.
  absl::StatusOr<PublicKeyHandle> Verifier() const;

  std::filesystem::path path;
  CK_KEY_TYPE type = 0;
  CK_ULONG parameter_set = 0;  // CKA_PARAMETER_SET, which an HSS key lacks.
  Bytes value;                 // The public key as its RFC or FIPS 205 encodes it.
  Bytes info;                  // The same as a SubjectPublicKeyInfo.
  Bytes fingerprint;
  bool has_passphrase = false;
  // Only a signer tells it, so it is zero until the key has been opened once.
  mutable std::atomic<size_t> signature_size = 0;
};

// The name of the file without its suffix.
inline std::string LabelOf(const std::filesystem::path& path) { return path.stem(); }

// SHA-256, safe against a fork on another thread.
Bytes FingerprintOf(ByteView bytes);

}  // namespace keygrove::pkcs11
