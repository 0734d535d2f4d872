// Makes PEM, as people save and paste it, fit for OpenSSL's reader.
#pragma once

#include "absl/status/statusor.h"
#include "base/secret.h"

namespace keygrove {

// UTF-8 with plain line ends and no indents. The reader passes over what it does not recognise, and
// could so miss a revocation list. A file is therefore refused if one of its blocks is in another
// encoding than its start, as PowerShell's >> can leave it.
absl::StatusOr<SecretBytes> PemText(ByteView file);

size_t CountPemBlocks(ByteView text);

// Of any kind, encrypted or not.
bool HasPrivateKeyBlock(ByteView text);

}  // namespace keygrove
