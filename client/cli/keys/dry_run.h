// What `gen --dry-run` measures and prints.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "keygrove/v1/key_service.pb.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

// The time that this machine needs to open the keys and write them, from a trial with zeros in
// files that get no name. It leaves the disk out if `folder` is empty or cannot be tried.
absl::Duration TimeToStore(const v1::EstimateResponse& estimate, const v1::KeySpec& spec,
                           const std::filesystem::path& folder);

// That of the signatures on sealed keys; zero if they get none. A server's issuer is taken to be as
// `keygroved init` makes it.
size_t SealSignatureSize(bool on_server, const std::optional<KeyPair>& issuer);

absl::Status PrintEstimate(const v1::EstimateResponse& estimate, const v1::KeySpec& spec,
                           size_t seal_signature_size, absl::Duration duration,
                           const std::string& settings, bool json);

}  // namespace keygrove
