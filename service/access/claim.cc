#include "service/access/claim.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "schemes/params.h"

namespace keygrove {

absl::StatusOr<Grant> GrantIn(const Policy& policy, const Claim& claim) {
  const auto entry = policy.callers.find(claim.caller);
  if (entry == policy.callers.end()) {
    return absl::PermissionDeniedError(
        absl::StrCat("the policy has no caller \"", Shown(claim.caller), "\""));
  }
  if (!entry->second.AllowsMethod(claim.method)) {
    const std::string_view setting = SettingFor(claim.method);
    return absl::PermissionDeniedError(
        absl::StrCat("the policy does not let \"", Shown(claim.caller), "\" call ", claim.method,
                     setting.empty() ? "" : ", which needs ", setting));
  }
  if (claim.lacks_hybrid && entry->second.require_hybrid) {
    return absl::PermissionDeniedError(absl::StrCat("the policy requires the key exchange ",
                                                    kHybridGroup,
                                                    " of all this certificate's connections"));
  }
  if (!claim.keys.params.empty()) KG_RETURN_IF_ERROR(CheckKeys(entry->second, claim.keys));
  if (!claim.signs_with.empty()) {
    KG_RETURN_IF_ERROR(AllowanceFor(entry->second, claim.signs_with).status());
  }
  if (!claim.fleet.empty()) {
    KG_RETURN_IF_ERROR(CheckRightToFleet(entry->second, claim.method, claim.fleet));
  }
  return entry->second;
}

absl::Status CheckRightToFleet(const Grant& grant, std::string_view method,
                               const std::string& fleet) {
  const bool takes = SettingFor(method) == SettingFor("Take");
  if (takes ? grant.station.contains(fleet) : std::ranges::count(grant.manages, fleet) > 0) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(absl::StrCat("the policy does not make this caller a ",
                                                  takes ? "station" : "manager", " of \"",
                                                  Shown(fleet), "\""));
}

absl::StatusOr<Allowance> AllowanceFor(const Grant& grant, const std::string& key) {
  if (const auto found = grant.sign.find(key); found != grant.sign.end()) return found->second;
  return absl::PermissionDeniedError(
      absl::StrCat("the policy does not let this caller sign with \"", Shown(key), "\""));
}

absl::Status CheckKeys(const Grant& grant, const KeysAsked& keys) {
  if (!grant.AllowsParams(keys.params)) {
    return absl::PermissionDeniedError(absl::StrCat("the policy does not allow ", keys.params));
  }
  if (!grant.experimental && IsExperimentalName(keys.params)) {
    return absl::PermissionDeniedError(absl::StrCat(
        keys.params, " is experimental, and the policy does not say experimental = true"));
  }
  if (keys.count > 0 && grant.max_batch == 0) {
    return absl::PermissionDeniedError("the policy gives this caller no max_batch");
  }
  if (keys.count > grant.max_batch) {
    return absl::PermissionDeniedError(absl::StrCat("the policy allows batches of up to ",
                                                    grant.max_batch, " keys, not ", keys.count));
  }
  if (keys.seeds_supplied && !grant.supply_seeds) {
    return absl::PermissionDeniedError("the policy does not allow supplying seeds");
  }
  for (const std::string& recipient : keys.recipients) {
    if (!grant.AllowsRecipient(recipient)) {
      return absl::PermissionDeniedError(absl::StrCat("the policy does not allow the recipient ",
                                                      recipient, "; name one that it allows"));
    }
  }
  return absl::OkStatus();
}

}  // namespace keygrove
