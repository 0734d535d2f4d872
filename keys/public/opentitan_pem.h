// The PEM form of OpenTitan's tools: a raw SLH-DSA public key, under a label that names its set.
#pragma once

#include "absl/status/statusor.h"
#include "schemes/wire.h"

namespace keygrove {

// These two take what PemText gives, and look only at its first block.
bool IsOpenTitanPem(ByteView text);
absl::StatusOr<PublicKey> DecodeOpenTitanPem(ByteView text);

// InvalidArgument for a set that those tools lack.
absl::StatusOr<Bytes> EncodeOpenTitanPem(const PublicKey& key);

}  // namespace keygrove
