// M′ of FIPS 205, section 10: a message, or its pre-hash, behind its context.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/core/message.h"
#include "schemes/core/tree.h"

namespace keygrove {

// SPHINCS+ 3.1 has none, and signs a message as it is.
constexpr bool HasFraming(const LeafParams& params) { return params.scheme == Scheme::kSlhDsa; }

std::vector<std::string> PrehashNames();

inline absl::Status NoFraming() {
  return absl::InvalidArgumentError("only SLH-DSA signs with a context or a pre-hash");
}

// InvalidArgument for a context that is too long, or an unknown pre-hash.
absl::Status CheckMessageOptions(const MessageOptions& options);

// Algorithms 22 and 23. A pre-hash reads the message at once; otherwise the result does.
absl::StatusOr<MessageSource> FrameMessage(const LeafParams& params, MessageSource message,
                                           const MessageOptions& options);

}  // namespace keygrove
