#include "service/access/judge.h"

#include "base/status_macros.h"
#include "service/access/identity.h"

namespace keygrove {

absl::StatusOr<Grant> Judge::GrantFor(const Claim& claim) {
  if (!claim.chain.empty()) {
    if (!chains_.contains(claim.chain)) chains_.emplace(claim.chain, CheckChain(claim.chain));
    KG_RETURN_IF_ERROR(chains_.at(claim.chain));
  }
  return GrantIn(*rules_.policy, claim);
}

absl::Status Judge::CheckChain(const std::string& pem) const {
  KG_ASSIGN_OR_RETURN(const std::vector<Certificate> chain, ParseCertificates(AsBytes(pem)));
  return CheckClientChain(chain, *rules_.authorities, *rules_.revocations, *rules_.ever_revoked);
}

}  // namespace keygrove
