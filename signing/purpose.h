// Which verifier a signature is for. That settles its form, and what its message may be.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "keys/formats/profile.h"
#include "schemes/core/message.h"

namespace keygrove {

// By default it is the verifier of the key's own profile.
struct Purpose {
  // For X.509 and CMS, whose verifiers take the RFC's form and any message.
  static Purpose Standard() { return {.profile = ""}; }

  // The profile with these choices applied. InvalidArgument if the key does not suit it.
  absl::StatusOr<Profile> VerifierOf(const ParameterSet& params, const std::string& own) const;

  std::optional<std::string> profile = std::nullopt;  // In place of the key's. Empty for none.
  bool bare = false;                                  // Even if the profile does not ask for it.
  bool any_message = false;
};

// The same message, unless the verifier would reject every signature of it. A message that must
// have one size is read now, and kept.
absl::StatusOr<MessageSource> AdmitMessage(const Profile& verifier, const MessageSource& message);

}  // namespace keygrove
