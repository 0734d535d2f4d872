#include "signing/purpose.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/status_macros.h"

namespace keygrove {

absl::StatusOr<Profile> Purpose::VerifierOf(const ParameterSet& params,
                                            const std::string& own) const {
  KG_ASSIGN_OR_RETURN(Profile verifier, FindProfile(profile.value_or(own)));
  if (!verifier.name.empty()) {
    KG_RETURN_IF_ERROR(verifier.check(WithDerivation(params, Derivation::kStandard)));
  }
  verifier.bare = verifier.bare || bare;
  if (any_message) verifier.message_size = 0;
  if (verifier.bare && SchemeName(params) != "lms") {
    return absl::InvalidArgumentError("only a single LMS tree has bare signatures");
  }
  return verifier;
}

absl::StatusOr<MessageSource> AdmitMessage(const Profile& verifier, const MessageSource& message) {
  if (verifier.message_size == 0) return message;
  // Reading a little further lets the error tell the size of a digest in hex, or of a header.
  const size_t limit = verifier.message_size + 4096;
  KG_ASSIGN_OR_RETURN(Bytes kept, ReadUpTo(message, limit));
  if (kept.size() != verifier.message_size) {
    return WithCause(
        absl::InvalidArgumentError(absl::StrCat(
            verifier.name, " verifies only signatures of a ", verifier.message_size,
            "-byte digest in binary, but the message has ", kept.size() > limit ? "over " : "",
            std::min(kept.size(), limit), " bytes")),
        Cause::kNotItsMessage);
  }
  return [kept = std::move(kept)](const std::function<void(ByteView)>& take) {
    take(kept);
    return absl::OkStatus();
  };
}

}  // namespace keygrove
