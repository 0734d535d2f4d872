#include "service/access/chain_memo.h"

#include <utility>

#include "base/status_macros.h"

namespace keygrove {

absl::StatusOr<SharedChain> ChainMemo::Parse(const std::string& pem) {
  std::unique_lock lock(mutex_);
  if (const auto known = parsed_.find(pem); known != parsed_.end()) return known->second;
  lock.unlock();
  KG_ASSIGN_OR_RETURN(std::vector<Certificate> chain, ParseCertificates(AsBytes(pem)));
  auto shared = std::make_shared<const std::vector<Certificate>>(std::move(chain));
  lock.lock();
  return parsed_.emplace(pem, std::move(shared)).first->second;
}

absl::Status ChainMemo::Check(
    const std::string& pem, absl::FunctionRef<absl::Status(absl::Span<const Certificate>)> check) {
  std::unique_lock lock(mutex_);
  if (const auto known = verdicts_.find(pem); known != verdicts_.end()) return known->second;
  lock.unlock();
  KG_ASSIGN_OR_RETURN(const SharedChain chain, Parse(pem));
  absl::Status verdict = check(*chain);
  lock.lock();
  if (verdict.ok() || absl::IsUnauthenticated(verdict)) verdicts_.emplace(pem, verdict);
  return verdict;
}

}  // namespace keygrove
