#include "service/room/memory_budget.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "service/limits.h"

namespace keygrove {
namespace {

// Even on a crowded server a request gets this, so that small keys still move a dozen at a time.
constexpr uint64_t kLeastShareBytes = 256 << 10;

}  // namespace

uint64_t Demand::BytesFor(uint64_t count) const {
  // A message exists as an object, as gRPC's bytes and as TLS records.
  constexpr uint64_t kCopies = 3;
  const uint64_t in_message = std::min(count, KeysPerMessage(sealed_bytes));
  return count * engine_bytes + kCopies * in_message * sealed_bytes;
}

absl::StatusOr<MemoryBudget::Lease> MemoryBudget::Take(const Demand& demand, uint64_t most) {
  const auto give_back = [this](const Share* share) {
    const std::unique_ptr<const Share> owner(share);
    const std::scoped_lock lock(mutex_);
    held_ -= share->bytes;
    extra_ -= share->extra_bytes;
  };
  std::shared_ptr<Share> share(new Share, give_back);
  const std::scoped_lock lock(mutex_);
  const uint64_t left = limit_ - std::min(held_, limit_);
  if (demand.BytesFor(1) > left && held_ > 0) return Refusal();
  // Extras take at most half of the budget, and each at most half of what remains of that.
  const uint64_t least = std::max(demand.BytesFor(1), kLeastShareBytes);
  const uint64_t allowed = std::min({least + (limit_ / 2 - extra_) / 2, left, most});
  share->keys = std::max<uint64_t>(demand.keys, 1);
  while (share->keys > 1 && demand.BytesFor(share->keys) > allowed) {
    share->keys -= (share->keys + 7) / 8;
  }
  share->bytes = demand.BytesFor(share->keys);
  share->extra_bytes = share->bytes - std::min(least, share->bytes);
  held_ += share->bytes;
  extra_ += share->extra_bytes;
  return share;
}

absl::Status MemoryBudget::Check() {
  const uint64_t bytes = held();
  return bytes == 0 || bytes + kLeastShareBytes <= limit_ ? absl::OkStatus() : Refusal();
}

uint64_t MemoryBudget::held() {
  const std::scoped_lock lock(mutex_);
  return held_;
}

absl::Status MemoryBudget::Refusal() const {
  return absl::ResourceExhaustedError(absl::StrCat("the server is at its limit of ", limit_,
                                                   " bytes of keys in memory; try again later"));
}

}  // namespace keygrove
