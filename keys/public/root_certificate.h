// The self-signed certificate of a signing key.
#pragma once

#include <functional>
#include <string_view>

#include "absl/status/statusor.h"
#include "schemes/wire.h"

namespace keygrove {

// A self-signed root as RFC 9802 has it, in DER. Calls `sign` once, after all else has worked.
absl::StatusOr<Bytes> MakeRootCertificate(
    const PublicKey& key, std::string_view subject, int days,
    const std::function<absl::StatusOr<Bytes>(ByteView message)>& sign,
    bool older_identifier = false);

}  // namespace keygrove
