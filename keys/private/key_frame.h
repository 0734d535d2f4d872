// The frame of a key file: magic, version, lengths, seeds, body and checksum. It keeps the seeds
// away from Protobuf, which wipes nothing.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "base/secret.h"

namespace keygrove {

inline constexpr std::string_view kKeyFileMagic = "KEYGROVE";

// A bound key has version 2, so that a release which would ignore the binding refuses it.
inline constexpr uint32_t kUnboundKeyVersion = 1;
inline constexpr uint32_t kBoundKeyVersion = 2;
inline constexpr uint32_t kStatelessKeyVersion = 3;
inline constexpr uint32_t kForwardSecureKeyVersion = 4;

struct KeyFrame {
  ByteView seeds;
  ByteView body;
  uint32_t version = kUnboundKeyVersion;
};

SecretBytes WrapKeyFrame(const KeyFrame& frame);

// The result points into `file`.
absl::StatusOr<KeyFrame> UnwrapKeyFrame(ByteView file);

}  // namespace keygrove
