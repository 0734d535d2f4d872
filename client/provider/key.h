// A key as the provider holds it for OpenSSL.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "client/provider/host.h"

namespace keygrove::provider {

using Octets = std::vector<uint8_t>;

// Copies share the one signer. The provider keeps no seed.
struct Key {
  // Takes the public key in any form that libkeygrove reads, if it is one of this algorithm.
  keygrove_status SetPublicKey(std::span<const uint8_t> encoded);

  // Sets `signer` through `open`. Asks for the passphrase of `name` only if the key has one, and
  // holds no lock while the user types. Reports its own failure.
  using Opener = std::function<keygrove_status(const keygrove_open_options*, keygrove_signer**)>;
  bool OpenSigner(const char* name, keygrove_open_options options, OSSL_PASSPHRASE_CALLBACK* ask,
                  void* ask_argument, const Opener& open);

  // `form` is as keygrove_public_key_export takes it. Reports its own failure.
  std::optional<Octets> Export(const char* form) const;

  // Hands the key to the host, which passes it on to the key management's load function.
  int Announce(OSSL_CALLBACK* callback, void* argument) const;

  const Host* host = nullptr;
  const Algorithm* algorithm = nullptr;
  std::shared_ptr<keygrove_public_key> public_key = nullptr;  // Null while the key is empty.
  std::shared_ptr<keygrove_signer> signer = nullptr;          // Null unless it is a private key.
  // Its profile wants bare signatures, which X.509 and CMS reject, and no one has said which it is.
  bool needs_form = false;
  // For a link that is read as a PEM key: such programs name no digest for CMS.
  const char* default_digest = nullptr;
};

inline void FreeKey(void* key) { delete static_cast<Key*>(key); }

// The algorithm whose identifier a SubjectPublicKeyInfo or PKCS#8 has. Null for any other bytes.
const Algorithm* AlgorithmOfKeyInfo(std::span<const uint8_t> der);
const Algorithm* AlgorithmOfPrivateKeyInfo(std::span<const uint8_t> der);

}  // namespace keygrove::provider
