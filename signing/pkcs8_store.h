// An SLH-DSA key from PKCS#8, which a signer gets as a key file that exists only in memory.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "keys/formats/pkcs8.h"
#include "schemes/state/key_state.h"
#include "signing/key_store.h"

namespace keygrove {

// The file's bytes, if it is a regular file that holds a private key in PKCS#8.
std::optional<SecretBytes> PeekPkcs8(const std::filesystem::path& path);

// PKCS#8 lacks the nodes that a key file keeps, so this computes the top tree. InvalidArgument if
// that does not give the key's own root.
absl::StatusOr<std::unique_ptr<KeyStore>> OpenPkcs8Store(std::string name, const Pkcs8Key& given,
                                                         const SigningTools& tools);

}  // namespace keygrove
