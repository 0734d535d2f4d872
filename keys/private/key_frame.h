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
inline constexpr uint32_t kBoundKeyVersion = 2;
// KeyState::FileVersion gives the others.
// Such a frame has a whole key file in place of the seeds, and that key's owner as its body.
inline constexpr uint32_t kOwnedKeyVersion = 6;
// A release that does not know of Derivation::kLeafSeed would take such a key's trees for faulty.
inline constexpr uint32_t kLeafSeedKeyVersion = 7;
inline constexpr uint32_t kNewestKeyVersion = kLeafSeedKeyVersion;

struct KeyFrame {
  ByteView seeds;
  ByteView body;
  uint32_t version = 1;
};

SecretBytes WrapKeyFrame(const KeyFrame& frame);

// The results point into `file`. The second is the key's own frame, also within an owner's.
absl::StatusOr<KeyFrame> UnwrapOuterFrame(ByteView file);
absl::StatusOr<KeyFrame> UnwrapKeyFrame(ByteView file);

}  // namespace keygrove
