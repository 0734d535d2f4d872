#include "client/cli/trust_flags.h"

namespace keygrove {

void TrustFlags::Add(Command& command) {
  command
      .Add("--trust", files_,
           "A file of issuers' public keys, one of which must have signed it (default: "
           "$KEYGROVE_TRUST, or your own issuers and your server's)")
      .OneValueEach();
  command.Switch("--trust-anyone", anyone_, "Do not check who made it");
  command.Add("--identity", identity_,
              "The folder that has your server's issuer.pub (default: $KEYGROVE_IDENTITY)");
}

absl::StatusOr<Trust> TrustFlags::Read() const {
  if (anyone_) {
    if (files_.empty()) return Trust::Anyone();
    return absl::InvalidArgumentError("give --trust or --trust-anyone, not both");
  }
  return Trust::Chosen(files_, identity_);
}

}  // namespace keygrove
