// M′ of FIPS 205, section 10: a message, or its pre-hash, behind its context.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/core/message.h"
#include "schemes/core/tree.h"

namespace keygrove {

std::vector<std::string> PrehashNames();

// InvalidArgument for a context that is too long, an unknown pre-hash, or either of them in a
// scheme other than SLH-DSA.
absl::Status CheckMessageOptions(const LeafParams& params, const MessageOptions& options);

// Algorithms 22 and 23. A pre-hash reads the message at once; otherwise the result does.
absl::StatusOr<MessageSource> FrameMessage(const LeafParams& params, MessageSource message,
                                           const MessageOptions& options);

}  // namespace keygrove
