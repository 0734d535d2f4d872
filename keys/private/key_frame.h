// The frame of a key file: magic, version, lengths, seeds, body and checksum. It keeps the seeds
// away from Protobuf, which wipes nothing.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "base/secret.h"

namespace keygrove {

inline constexpr std::string_view kKeyFileMagic = "KEYGROVE";

struct KeyFrame {
  ByteView seeds;
  ByteView body;
};

SecretBytes WrapKeyFrame(const KeyFrame& frame);

// The result points into `file`.
absl::StatusOr<KeyFrame> UnwrapKeyFrame(ByteView file);

}  // namespace keygrove
