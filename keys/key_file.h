// Keygrove's private key file. docs/key-files.md gives the layout.
#pragma once

#include <cstddef>

#include "absl/status/statusor.h"
#include "schemes/key.h"
#include "schemes/secret.h"

namespace keygrove {

inline constexpr size_t kMaxKeyFileSize = size_t{32} << 20;

// Whether `file` starts as a key file does, whole or not.
bool LooksLikeKeyFile(ByteView file);

SecretBytes EncodeKeyFile(const PrivateKey& key);

// InvalidArgument, with the cause, for a file that is damaged, truncated or from a later version.
absl::StatusOr<PrivateKey> DecodeKeyFile(ByteView file);

// The size of a new key's file.
size_t KeyFileSize(const ParameterSet& params, int bds_k);

}  // namespace keygrove
