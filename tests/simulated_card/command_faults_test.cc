// The real command, on cards whose driver fails, dawdles or never answers.
#include "absl/time/clock.h"
#include "tests/simulated_card/programs.h"

namespace keygrove::simulated {
namespace {

using testing::HasSubstr;
using testing::Not;

class CardCommand : public testing::Test {
 protected:
  // On one thread the CPU needs long enough for `auto` to want the cards, and for them to wake.
  static constexpr int kLargeOrder = 150;

  Words Gen(const std::string& params, const std::string& backend, int count = 1) const {
    return {"keygrove",  "gen",   "--params", params,    "--backend",
            backend,     "--out", out_,       "--count", std::to_string(count),
            "--threads", "1"};
  }
  Words LargeOrder() const {
    return Gen("LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4", "auto", kLargeOrder);
  }
  Words EndlessOrder() const { return Gen(kMediumSet, "auto", 1'000'000); }
  Words CardsAlone() const { return Gen(kSmallSet, "cuda", 4); }

  static Outcome Run(const Words& words, const Variables& variables) {
    Child child = Simulate(words, SmallCards(variables));
    return EndOf(child);
  }

  int KeysWritten() const {
    if (!std::filesystem::exists(out_)) return 0;
    return std::ranges::count_if(NamesIn(out_), [](const std::string& name) {
      return name.starts_with("key-") && name.ends_with(".key");
    });
  }

  ScratchFolder scratch_;
  const std::string out_ = scratch_ / "keys";
  const std::string gate_ = scratch_ / "gate";
};

TEST_F(CardCommand, SoundCardsMakeKeysAndEverythingIsReleased) {
  const Outcome outcome = Run(CardsAlone() + Words{"--verify", "full"}, {{"CARDS", "2"}});
  EXPECT_THAT(outcome, Exits(0, "has real work"));
  EXPECT_THAT(outcome.err, HasSubstr("everything was released"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
  EXPECT_EQ(KeysWritten(), 4);
}

// Waking is given a minute, after which the command would warn.
TEST_F(CardCommand, TheCpuFinishesAndExitsWithoutWaitingForADriverThatNeverWakes) {
  for (const char* fault : {"init-blocks", "context-blocks"}) {
    std::filesystem::remove_all(out_);
    const Outcome outcome = Run(LargeOrder(), {{"FAULT", fault}});
    EXPECT_THAT(outcome, Exits(0, " blocks\n")) << fault;
    EXPECT_THAT(outcome.err, Not(HasSubstr("warning"))) << fault;
    EXPECT_EQ(KeysWritten(), kLargeOrder) << fault;
  }
}

TEST_F(CardCommand, TheCpuTakesOverTheJobsOfAStuckCardAndExits) {
  for (const std::string fault : {"launch-blocks", "hang"}) {
    std::filesystem::remove_all(out_);
    EXPECT_THAT(Run(LargeOrder(), {{"FAULT", fault}}), Exits(0, fault + " strikes"));
    EXPECT_EQ(KeysWritten(), kLargeOrder) << fault;
  }
}

TEST_F(CardCommand, TheCpuStartsAtOnceAndACardJoinsWhenItIsAwake) {
  Child child =
      Simulate(EndlessOrder(), SmallCards({{"FAULT", "slow-init"}, {"SLOW_UNTIL", gate_}}));
  ASSERT_TRUE(Says(child, "starting the driver is slow"));
  const absl::Time start = absl::Now();
  ASSERT_TRUE(Eventually([&] { return KeysWritten() > 0; }));
  EXPECT_LT(absl::Now() - start, kLessThanAnyLimit);
  Spit(gate_, "open");
  EXPECT_TRUE(Says(child, "card 0 has real work"));
}

TEST_F(CardCommand, FourSlowCardsWakeSideBySide) {
  Child child = Simulate(
      CardsAlone(), SmallCards({{"CARDS", "4"}, {"FAULT", "slow-context"}, {"SLOW_UNTIL", gate_}}));
  EXPECT_TRUE(Says(child, "one of 4 at once"));
  Spit(gate_, "open");
  EXPECT_THAT(EndOf(child), Succeeds());
}

TEST_F(CardCommand, OneCardWorksWhileAnotherNeverWakes) {
  const Outcome outcome =
      Run(CardsAlone(), {{"CARDS", "2"}, {"FAULT", "context-blocks"}, {"FAULTY_CARD", "0"}});
  EXPECT_THAT(outcome, Exits(0, "making a context blocks"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
  EXPECT_EQ(KeysWritten(), 4);
}

TEST_F(CardCommand, SigtermEndsACommandThatWaitsForTheDriver) {
  for (const char* fault : {"init-blocks", "context-blocks", "launch-blocks"}) {
    Child child = Simulate(CardsAlone(), SmallCards({{"FAULT", fault}}));
    ASSERT_TRUE(Says(child, " blocks\n")) << fault;
    child.Signal(SIGTERM);
    const Outcome outcome = EndOf(child);
    EXPECT_EQ(outcome.exit_code, -SIGTERM) << fault;
    EXPECT_THAT(outcome.err, Not(HasSubstr("did not return within"))) << fault;
  }
}

TEST_F(CardCommand, ALaunchThatBlocksFailsAnOrderForCardsAlone) {
  const Outcome outcome = Run(CardsAlone(), {{"FAULT", "launch-blocks"}});
  EXPECT_THAT(outcome, Exits(5, "did not return within"));
  EXPECT_THAT(outcome.err, HasSubstr(kUuidOfCard0));
}

TEST_F(CardCommand, AKernelThatHangsFailsAnOrderForCardsAlone) {
  const Outcome outcome = Run(CardsAlone(), {{"FAULT", "hang"}});
  EXPECT_THAT(outcome, Exits(5, "did not finish within"));
  EXPECT_THAT(outcome.err, HasSubstr(kUuidOfCard0));
}

TEST_F(CardCommand, ACrashOrAWrongResultReleasesNoKeyAndNamesTheCard) {
  for (const std::string fault : {"sticky", "wrong", "wrong-later"}) {
    const Outcome outcome = Run(CardsAlone(), {{"FAULT", fault}});
    EXPECT_THAT(outcome, Exits(5, fault + " strikes"));
    EXPECT_THAT(outcome.err, HasSubstr(kUuidOfCard0));
    EXPECT_EQ(KeysWritten(), 0) << fault;
  }
}

TEST_F(CardCommand, APassingErrorIsTriedAgain) {
  for (const std::string fault : {"oom-once", "busy-once"}) {
    std::filesystem::remove_all(out_);
    EXPECT_THAT(Run(CardsAlone(), {{"FAULT", fault}}), Exits(0, fault + " strikes"));
    EXPECT_EQ(KeysWritten(), 4) << fault;
  }
}

TEST_F(CardCommand, ACardThatStaysFullIsNotWaitedForForever) {
  EXPECT_THAT(Run(CardsAlone(), {{"FAULT", "oom"}}), Exits(5, "out of memory"));
}

TEST_F(CardCommand, DevicesSaysThatTheDriverHasNotAnswered) {
  const Outcome outcome = Run({"keygrove", "devices"}, {{"FAULT", "init-blocks"}});
  EXPECT_THAT(outcome, Succeeds());
  EXPECT_THAT(outcome.out, HasSubstr("has not answered"));
}

TEST_F(CardCommand, DevicesNamesTheFaultyCardByItsUuidAndAddress) {
  const Outcome outcome =
      Run({"keygrove", "devices"}, {{"CARDS", "2"}, {"FAULT", "wrong"}, {"FAULTY_CARD", "1"}});
  EXPECT_THAT(outcome.out, testing::ContainsRegex("cuda:0 +yes"));
  EXPECT_THAT(outcome.out,
              testing::ContainsRegex("cuda:1 +no[^\n]*self-test[^\n]*"
                                     "GPU-5eed0001-0405-0607-0809-0a0b0c0d0e0f[^\n]*0000:11:00.0"));
}

TEST_F(CardCommand, BenchEndsWhenItsCeilingHangs) {
  const Outcome outcome = Run({"keygrove", "bench", "--params", kSmallSet, "--backend", "cuda"},
                              {{"FAULT", "ceiling-hangs"}});
  EXPECT_THAT(outcome, Exits(5, "ceiling-hangs strikes"));
  EXPECT_THAT(outcome.out + outcome.err, HasSubstr("did not finish within"));
}

// gpu-check takes its verdict from these two.
TEST_F(CardCommand, CardTestAndTheBenchmarkFailOnABrokenMachine) {
  for (const char* fault : {"init-error", "oom", "wrong"}) {
    const Outcome tests = Run({"card_test", "--gtest_filter=*AnyMix*/real"}, {{"FAULT", fault}});
    EXPECT_THAT(tests.exit_code, testing::AnyOf(1, -SIGABRT)) << fault << tests.out;
    const Outcome benchmark = Run({"gpu"}, {{"FAULT", fault}});
    EXPECT_EQ(benchmark.exit_code, 1) << fault << benchmark.out << benchmark.err;
  }
}

using FullCardCommand = CardCommand;

TEST_F(FullCardCommand, ADriverThatNeverWakesFailsAnOrderForCardsAlone) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  for (const char* fault : {"init-blocks", "context-blocks"}) {
    Child child = Simulate(CardsAlone(), SmallCards({{"FAULT", fault}}));
    EXPECT_THAT(EndOf(child, /*minutes=*/3), Exits(5, "did not return within 1m")) << fault;
  }
}

}  // namespace
}  // namespace keygrove::simulated
