// What an order gives to cards and to the CPU, and how a card's keys are checked.
#include <atomic>

#include "engine/plans/key_plan.h"
#include "engine/schedule/order_state.h"
#include "engine/schedule/window.h"
#include "kernels/cpu/hasher.h"
#include "tests/support/child.h"
#include "tests/support/stub_card.h"

namespace keygrove {
namespace {

// An order's state with no threads, on a CPU and on a card that is forty times as fast.
class WithACard : public testing::Test {
 protected:
  static constexpr int kAbreast = 32;

  WithACard() {
    route_.cpu_threads = 2;
    route_.AddMaker({&cpu_, {{8, 256, kKeysAbreast}, 4000, 1e-3}, 2});
    route_.AddMaker({&card_, {{1024, 4096, kAbreast}, 160'000, 1e-4}, 2});
  }

  static ParameterSet Xmss() { return ToySet(Set("XMSS-SHA2_10_256").top().leaf, 6); }

  static std::shared_ptr<Batch> NextBatch(OrderState& order, const Device* card) {
    const Opening opening = order.TakeOpening(card);
    if (opening.count > 0) {
      absl::StatusOr<PassQueue> passes = order.Open(opening.first, opening.count);
      order.FinishOpening(card, opening, passes);
    }
    return order.TakeBatch(card);
  }

  Device cpu_{{"portable", "portable", ""}, std::make_unique<StubCardBackend>(StubCard()), {}};
  Device card_{{"cuda", "cuda:0", "", false}, std::make_unique<StubCardBackend>(StubCard()), {}};
  Route route_;
};

TEST_F(WithACard, TheWindowHoldsAQuarterOfASecondOfItsWork) {
  const Order order = OrderFor(Xmss(), "auto", 1'000'000);
  const uint64_t keys_a_second = 2 * 160'000 / 64;
  EXPECT_GE(WindowFor(order, KeyLayout(order), route_), keys_a_second / 4);
  EXPECT_LE(WindowFor(order, KeyLayout(order), route_), keys_a_second / 2);
}

TEST_F(WithACard, TheCpuLeavesItsGroupsWhole) {
  OrderState order(KeysOf(OrderFor(Xmss(), "auto", 100'000)), route_);
  for (int turn = 0; turn < 6; ++turn) {
    const std::shared_ptr<Batch> batch = NextBatch(order, &card_);
    ASSERT_NE(batch, nullptr);
    // Keys that the CPU opened come first, and may go alone.
    const auto sources = absl::MakeSpan(batch->sources);
    const auto last = sources.last(kAbreast);
    EXPECT_EQ(std::ranges::count(last, last[0].root, &Batch::Source::root), kAbreast) << turn;
    const std::shared_ptr<Batch> cpus = NextBatch(order, nullptr);
    ASSERT_NE(cpus, nullptr);
    for (const Batch::Source& source : cpus->sources) {
      EXPECT_GT(source.pass->index, last.back().pass->index) << turn;
    }
    order.FinishBatch(cpus, absl::OkStatus());
  }
}

TEST_F(WithACard, TheCpuLeavesItASmallOrderAndSamplesThatMeanwhile) {
  OrderState order(KeysOf(OrderFor(Xmss())), route_);
  EXPECT_EQ(order.demand().cpu_threads, 0);
  EXPECT_NE(NextBatch(order, &card_), nullptr);
  EXPECT_EQ(order.demand().cpu_threads, 1);
  EXPECT_TRUE(order.TakeEarlyCheck().has_value());
}

TEST_F(WithACard, TheCpuTakesASmallOrderThatItDoesNotComeFor) {
  OrderState order(KeysOf(OrderFor(Xmss())), route_);
  EXPECT_TRUE(Eventually([&] { return NextBatch(order, nullptr) != nullptr; }));
}

// The device is right for the first key, which the plain scheme samples, and for most others.
TEST(ASampleInLanes, CatchesAConsistentTreeFromOtherSecrets) {
  for (const std::string name : {kSmallSet, "XMSS-SHA2_10_192"}) {
    const ParameterSet set = ToySet(Set(name).top().leaf, 2);
    std::vector<Bytes> trees;  // By their public seeds, since one may come in several jobs.
    const Spy swap_secrets = [&](absl::Span<const SubtreeJob> jobs, auto& results) {
      for (size_t i = 0; i < jobs.size(); ++i) {
        const Bytes seed = ToBytes(jobs[i].tree->public_seed);
        if (std::ranges::count(trees, seed) == 0) trees.push_back(seed);
        if (trees.size() < 40 || seed != trees[39]) continue;
        TreeInput other = *jobs[i].tree;
        other.secret_seed[0] ^= 1;
        const SubtreeJob job = {&other, jobs[i].root, jobs[i].wanted};
        results[i] = Must(CpuBackendNamed("portable")->Compute(set.top().leaf, {job})).front();
      }
    };
    const auto outcome = [&](EngineOptions options, const std::string& backend) {
      trees.clear();
      Engine engine(std::move(options));
      return GenerateAll(engine, OrderFor(set, backend, 60));
    };
    EngineOptions with_card = {.threads = 1};
    with_card.sources.cuda = SourceOf({{.spy = swap_secrets}});
    EXPECT_THAT(outcome(with_card, "cuda"),
                IsError(absl::StatusCode::kUnavailable, "does not lead to the root"));
    EXPECT_THAT(outcome(SpiedOn(1, swap_secrets), "cpu"),
                IsError(absl::StatusCode::kInternal, "does not lead to the root"));
  }
}

TEST(ASampleInLanes, IsLeftToThePlainSchemeWhereEveryKernelHadAPart) {
  const std::vector<std::string_view> all(kCpuBackends.begin(), kCpuBackends.end());
  const LeafParams leaf = Set(kSmallSet).top().leaf;
  EXPECT_GT(HasherApartFrom({"cuda"}, {leaf})->LeavesAtOnce(leaf), 1);
  EXPECT_EQ(HasherApartFrom(all, {leaf})->LeavesAtOnce(leaf), PlainHasher().LeavesAtOnce(leaf));
}

TEST(ACardsKeys, HypertreesWithTwoKindsOfLeafPassInLanes) {
  EngineOptions options = {.threads = 1};
  options.sources.cuda = SourceOf({StubCard()});
  Engine engine(std::move(options));
  const ParameterSet set = Set(absl::StrCat(kSmallSet, ",LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1"));
  const Keys keys = Must(GenerateAll(engine, OrderFor(set, "cuda", 40)));
  const PrivateKey& last = keys.back()->key();
  const Keys again = Must(GenerateAll(engine, SeededOrder(set, last.seeds.Reveal(), "cpu")));
  EXPECT_TRUE(SameKey(last, again[0]->key()));
}

}  // namespace
}  // namespace keygrove
