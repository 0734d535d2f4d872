// Cards wake side by side and join the work when they are ready. Nobody else waits for them.
#include "engine/devices/card_pool.h"

#include <atomic>
#include <future>

#include "absl/synchronization/notification.h"
#include "tests/support/child.h"
#include "tests/support/stub_card.h"

namespace keygrove {
namespace {

const Device& FirstCard(Engine& engine) {
  const std::vector<const Device*> all = engine.TestedDevices(/*patience=*/{});
  return **std::ranges::find(all, "cuda", [](const Device* each) { return each->info().backend; });
}

TEST(WakingCards, ASearchThatNeverEndsHoldsUpNeitherTheCpuNorAStop) {
  const auto gate = std::make_shared<absl::Notification>();
  EngineOptions options = {.threads = 1};
  options.sources.cuda = [gate] {
    gate->WaitForNotification();
    return std::vector<BackendOffer>();
  };
  {
    Engine engine(std::move(options));
    EXPECT_THAT(FirstCard(engine).availability().message(), testing::HasSubstr("not answered"));
    auto waiting = std::async(std::launch::async, [&] {
      return GenerateAll(engine, OrderFor(Set(kSmallSet), "cuda")).status();
    });
    EXPECT_OK(GenerateAll(engine, OrderFor(Set(kSmallSet), "auto")).status());
    EXPECT_OK(GenerateAll(engine, OrderFor(Set(kSmallSet), "cpu")).status());
    engine.StopWaitingForCards();
    EXPECT_THAT(waiting.get(), IsError(absl::StatusCode::kUnavailable, "not answered"));
  }
  gate->Notify();
  EXPECT_TRUE(Eventually([] { return !GuardedThread::AnyLeftBehind(); }));
}

TEST(WakingCards, AllWakeAtOnce) {
  std::atomic<int> waking = 0;
  const StubCard card = {.waking = [&] {
    ++waking;
    return Eventually([&] { return waking >= 4; }) ? absl::OkStatus() : absl::UnavailableError("");
  }};
  EngineOptions options;
  options.sources.cuda = SourceOf({card, card, card, card});
  Engine engine(std::move(options));
  const Route route = Must(engine.RouteFor(OrderFor(Set(kSmallSet), "cuda"), Wait::kForAllCards));
  EXPECT_EQ(route.stations.size(), 4);
}

TEST(WakingCards, ACardJoinsAnOrderThatTheCpuHasBegun) {
  std::atomic<bool> cpu_has_begun = false;
  std::atomic<bool> card_has_joined = false;
  EngineOptions options = SpiedOn(1, [&](auto, auto&) {
    cpu_has_begun = true;
    CHECK(Eventually([&] { return card_has_joined.load(); }));
  });
  const auto after_the_cpu = [&] {
    CHECK(Eventually([&] { return cpu_has_begun.load(); }));
    return absl::OkStatus();
  };
  options.sources.cuda =
      SourceOf({{.waking = after_the_cpu, .spy = [&](auto, auto&) { card_has_joined = true; }}});
  Engine engine(std::move(options));
  EXPECT_FALSE(FirstCard(engine).availability().ok());
  const Keys keys = Must(GenerateAll(engine, OrderFor(Set(kSmallSet), "auto", 100)));
  EXPECT_TRUE(std::ranges::any_of(keys, [](const auto& key) { return key->backend == "cuda"; }));
  for (const auto& key : keys) EXPECT_TRUE(MatchesSequentialRun(key->key()));
}

TEST(WakingCards, ALateCardTakesOverFromTheOnlyOneThatWorked) {
  std::atomic<bool> first_was_wrong = false;
  const StubCard wrong = {.spy = [](auto, std::vector<SubtreeResult>& results) {
    for (SubtreeResult& result : results) result.wanted.back().bytes[0] ^= 1;
  }};
  const StubCard late = {.waking = [&] {
    CHECK(Eventually([&] { return first_was_wrong.load(); }));
    return absl::OkStatus();
  }};
  EngineOptions options = {.fault_log = [&](auto&, auto&) { first_was_wrong = true; }};
  options.sources.cuda = SourceOf({wrong, late});
  Engine engine(std::move(options));
  for (const auto& key : Must(GenerateAll(engine, OrderFor(Set(kSmallSet), "cuda", 20)))) {
    EXPECT_TRUE(MatchesSequentialRun(key->key()));
  }
}

TEST(APassingError, IsTriedAgainWithinTheRequest) {
  std::atomic<int> tries = 0;
  EngineOptions options = {
      .fault_log = [](auto&, const absl::Status& why) { ADD_FAILURE() << why; }};
  options.sources.cuda = SourceOf({{.waking = [&] {
    return ++tries <= 2 ? absl::AbortedError("out of memory") : absl::OkStatus();
  }}});
  Engine engine(std::move(options));
  EXPECT_OK(GenerateAll(engine, OrderFor(Set(kSmallSet), "cuda")).status());
}

TEST(APassingError, ThatLastsIsReportedOnceAndTheCardComesBackAfterIt) {
  std::atomic<bool> is_full = true;
  std::atomic<int> reports = 0;
  EngineOptions options = {.fault_log = [&](auto&, auto&) { ++reports; }};
  options.sources.cuda = SourceOf({{.waking = [&] {
    return is_full ? absl::AbortedError("out of memory") : absl::OkStatus();
  }}});
  Engine engine(std::move(options));
  EXPECT_THAT(GenerateAll(engine, OrderFor(Set(kSmallSet), "cuda")),
              IsError(absl::StatusCode::kUnavailable, "memory; it will be tried again (stub 0)"));
  EXPECT_FALSE(FirstCard(engine).availability().ok());
  is_full = false;
  EXPECT_TRUE(Eventually([&] { return FirstCard(engine).availability().ok(); }));
  EXPECT_OK(GenerateAll(engine, OrderFor(Set(kSmallSet), "cuda")).status());
  EXPECT_EQ(reports, 1);
}

}  // namespace
}  // namespace keygrove
