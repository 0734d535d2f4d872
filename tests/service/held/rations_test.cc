// A caller's rate and total.
#include "service/held/rations.h"

#include "tests/support/testing.h"

namespace keygrove {
namespace {

TEST(Rations, TheRateHoldsForAnyMinuteAndWhatIsGivenBackDoesNotCount) {
  const std::unique_ptr<Logbook> logbook = Must(Logbook::Open(""));
  Rations rations(*logbook);
  const Account account = {"ci", "release"};
  const auto at = [](int seconds) { return Rations::Time() + std::chrono::seconds(seconds); };
  const auto draws = [&](const Account& whose, int seconds) {
    return rations.Draw(whose, {.per_minute = 2, .total = 4}, at(seconds)).ok();
  };
  EXPECT_TRUE(draws(account, 0) && draws(account, 30));
  EXPECT_FALSE(draws(account, 59));
  EXPECT_TRUE(draws({"ci", "other"}, 59) && draws({"laptop", "release"}, 59));
  EXPECT_TRUE(draws(account, 60));
  EXPECT_FALSE(draws(account, 89));
  rations.GiveBack(account, at(60));
  EXPECT_TRUE(draws(account, 89) && draws(account, 500));
  EXPECT_FALSE(draws(account, 1000));
}

}  // namespace
}  // namespace keygrove
