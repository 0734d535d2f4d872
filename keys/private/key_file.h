// Keygrove's private key file. docs/reference/formats.md gives the layout.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/secret.h"
#include "keys/private/passphrase.h"
#include "schemes/key.h"

namespace keygrove {

inline constexpr size_t kMaxKeyFileSize = size_t{32} << 20;

// The most indexes that a signer may reserve, and so the most that the next one has to skip.
inline constexpr uint64_t kMaxReservation = 10'000;

// That, or none if the seeds move on: the file would keep the secrets of reserved indexes.
uint64_t MaxReservation(const ParameterSet& params);

// The labels that a key may carry, besides none. keys/formats/profile.h says what each means.
inline constexpr std::string_view kProfileNames[] = {"caliptra", "cnsa2",     "wolfboot", "mbedtls",
                                                     "tf-m",     "opentitan", "spsdk"};

struct StoredKey {
  PrivateKey key;  // As decoded, it has no seeds if they are locked.
  // Every index below it counts as spent. It is past key.next_index while a range is reserved.
  SignatureIndex spent;
  std::optional<LockedSeeds> locked_seeds;
};

// InvalidArgument for seeds that cannot be this key's. DecodeKeyFile asks this unless they are
// locked.
absl::Status CheckSeedsFit(const PrivateKey& key);

// Whether `file` starts as a key file does, whole or not.
bool LooksLikeKeyFile(ByteView file);

SecretBytes EncodeKeyFile(const StoredKey& stored);
// For a key with no reservation and no passphrase.
SecretBytes EncodeKeyFile(const PrivateKey& key);

// InvalidArgument, with the cause, for a file that is damaged, truncated or from a later version.
absl::StatusOr<StoredKey> DecodeKeyFile(ByteView file);

// The same key, with its index and its binding, under the passphrase `next` in place of `present`.
// An empty one stands for none.
absl::StatusOr<SecretBytes> RelockKeyFile(ByteView file, ByteView present, ByteView next);

}  // namespace keygrove
