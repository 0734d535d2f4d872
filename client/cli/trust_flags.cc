#include "client/cli/trust_flags.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_split.h"
#include "base/environment.h"
#include "base/status_macros.h"
#include "rpc/identity_folder.h"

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
  std::vector<std::string> files = files_;
  if (files.empty()) {
    files = absl::StrSplit(FromEnvironment("KEYGROVE_TRUST").value_or(""), ':', absl::SkipEmpty());
  }
  if (files.empty()) {
    const auto identity = identity_.has_value() ? identity_ : FromEnvironment("KEYGROVE_IDENTITY");
    return Trust::Known(identity.has_value() ? std::optional(IdentityFolder{*identity}.issuer())
                                             : std::nullopt);
  }
  std::vector<PublicHalf> issuers;
  for (const std::string& file : files) {
    KG_ASSIGN_OR_RETURN(std::vector<PublicHalf> some, ReadIssuers(file));
    std::ranges::move(some, std::back_inserter(issuers));
  }
  return Trust::Named(std::move(issuers));
}

}  // namespace keygrove
