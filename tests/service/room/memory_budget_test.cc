#include "service/room/memory_budget.h"

#include "tests/support/testing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

TEST(MemoryBudget, SharesShrinkButNeverPassTheLimit) {
  constexpr uint64_t kLimit = 64 << 20;
  const Demand demand = {256, 100'000, 70'000};
  MemoryBudget budget(kLimit);
  std::vector<MemoryBudget::Lease> leases;
  for (auto lease = budget.Take(demand); lease.ok(); lease = budget.Take(demand)) {
    leases.push_back(*lease);
  }
  EXPECT_GT(leases.front()->keys, 100);
  EXPECT_EQ(leases.back()->keys, 1);
  EXPECT_GT(leases.size(), 100);
  EXPECT_LE(budget.held(), kLimit);
  leases.clear();
  const auto giant = budget.Take({9, 2 * kLimit, 1});
  EXPECT_EQ(Must(giant)->keys, 1);
  EXPECT_THAT(budget.Take(demand), IsError(kResourceExhausted, "in memory"));
}

}  // namespace
}  // namespace keygrove
