// Takes messages through an SLH-DSA key's hashes and then through the engine.
#pragma once

#include <vector>

#include "client/signing/signer.h"

namespace keygrove {

absl::StatusOr<std::vector<Bytes>> SignStateless(const PrivateKey& key,
                                                 absl::Span<const MessageSource> messages,
                                                 const SigningOptions& options,
                                                 const SignerOptions& signer);

}  // namespace keygrove
