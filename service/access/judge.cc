#include "service/access/judge.h"

#include "base/status_macros.h"
#include "service/access/identity.h"

namespace keygrove {

absl::StatusOr<Grant> Judge::GrantFor(const Claim& claim) const {
  const auto check = [&](absl::Span<const Certificate> chain) {
    return CheckClientChain(chain, *rules_.authorities, *rules_.revocations, *rules_.ever_revoked);
  };
  if (!claim.chain.empty()) KG_RETURN_IF_ERROR(rules_.chains->Check(claim.chain, check));
  return GrantIn(*rules_.policy, claim);
}

}  // namespace keygrove
