// SLH-DSA private keys in PKCS#8, as RFC 9909 has them. They have no state, and sign as they are.
#pragma once

#include "absl/status/statusor.h"
#include "keys/private/passphrase.h"
#include "schemes/wire.h"

namespace keygrove {

struct Pkcs8Key {
  ParameterSet params;
  SecretBytes seeds;
  PublicKey public_key;  // As the file states it, in the mode of its identifier.
};

// Whether it is a private key of any algorithm in PKCS#8: in DER or PEM, and encrypted or not.
bool IsPkcs8(ByteView file);

// `passphrase` must be null unless the file is encrypted.
absl::StatusOr<Pkcs8Key> DecodePkcs8Key(ByteView file, const Passphrase* passphrase);

}  // namespace keygrove
