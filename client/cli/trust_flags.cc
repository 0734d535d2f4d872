#include "client/cli/trust_flags.h"

namespace keygrove {

void TrustFlags::Add(Command& command, const std::optional<std::string>& identity) {
  identity_ = &identity;
  command
      .Add("--trust", files_,
           "A file of issuers' public keys, one of which must have signed it (default: "
           "$KEYGROVE_TRUST, or your own issuers and your server's)")
      .OneValueEach();
  command.Switch("--trust-anyone", anyone_, "Do not check who made it");
}

void TrustFlags::Add(Command& command) {
  Add(command, own_identity_);
  command.Add("--identity", own_identity_,
              "The folder that has your server's issuer.pub (default: $KEYGROVE_IDENTITY)");
}

absl::StatusOr<Trust> TrustFlags::Read() const {
  if (anyone_) {
    if (files_.empty()) return Trust::Anyone();
    return absl::InvalidArgumentError("give --trust or --trust-anyone, not both");
  }
  return Trust::Chosen(files_, identity_ == nullptr ? std::nullopt : *identity_);
}

}  // namespace keygrove
