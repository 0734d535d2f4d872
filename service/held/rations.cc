#include "service/held/rations.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace keygrove {

absl::Status Rations::Draw(const Account& account, const Allowance& allowance, Time now) {
  const std::scoped_lock lock(mutex_);
  if (!accounts_.contains(account)) {
    KG_ASSIGN_OR_RETURN(const uint64_t total, logbook_.CountSignatures(account));
    accounts_[account].total = total;
  }
  auto& [total, recent] = accounts_[account];
  while (!recent.empty() && now - recent.front() >= std::chrono::minutes(1)) recent.pop_front();
  const auto refusal = [&](uint64_t most, std::string_view span) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the policy allows this caller ", most, " signatures of \"", account.key, "\" ", span));
  };
  if (total >= allowance.total) return refusal(allowance.total, "in all, and it has had them");
  if (recent.size() >= allowance.per_minute) {
    return refusal(allowance.per_minute, "a minute; try again later");
  }
  if (allowance.per_minute != Allowance().per_minute) recent.push_back(now);
  ++total;
  return absl::OkStatus();
}

void Rations::GiveBack(const Account& account, Time drawn) {
  const std::scoped_lock lock(mutex_);
  auto& [total, recent] = accounts_.at(account);
  --total;
  const auto found = std::ranges::find(recent.rbegin(), recent.rend(), drawn);
  if (found != recent.rend()) recent.erase(std::prev(found.base()));
}

}  // namespace keygrove
