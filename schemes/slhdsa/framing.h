// M′ of FIPS 205, section 10: a message, or its pre-hash, behind its context.
#pragma once

#include "absl/status/statusor.h"
#include "schemes/core/message.h"
#include "schemes/core/wire_rules.h"

namespace keygrove {

// The options with the pre-hash that the key's identifier implies. InvalidArgument for a context
// that is too long, a pre-hash that is unknown or not the key's, or any option in a scheme other
// than SLH-DSA.
absl::StatusOr<MessageOptions> SettleOptions(const PublicKey& key, MessageOptions options);

// Algorithms 22 and 23. A pre-hash reads the message at once; otherwise the result does.
absl::StatusOr<MessageSource> FrameMessage(const PublicKey& key, MessageSource message,
                                           const MessageOptions& given);

}  // namespace keygrove
