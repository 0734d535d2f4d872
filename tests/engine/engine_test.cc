// The engine on the CPU: its keys, its scheduling and its checks.
#include <atomic>
#include <mutex>
#include <thread>

#include "absl/time/clock.h"
#include "tests/support/child.h"
#include "tests/support/keys.h"
#include "tests/support/spy_backend.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

TEST(Engine, KeysEqualASequentialRunsForEveryBackendThreadCountAndK) {
  std::mt19937 random(3);
  for (const LeafParams& leaf : AllLeafParams()) {
    if (kSanitized && (leaf.n != 24 || leaf.log_w != 4)) continue;
    if (leaf.scheme == Scheme::kSlhDsa) continue;  // Its keys have no K, and no toy sets.
    const ParameterSet set = ToySet(leaf, 5 + static_cast<int>(random() % 2));
    const SecretBytes seeds = RandomSeeds(set.top(), random);
    const int k = 2 + static_cast<int>(random() % (set.top().height - 1));
    Keys first;
    for (const int threads : {1, 2, 5}) {
      Engine engine({.threads = threads});
      for (const std::string& backend : kCpuBackends) {
        if (CpuBackendNamed(backend) == nullptr || !HasKernel(backend, leaf)) continue;
        Order order = SeededOrder(set, seeds.Reveal(), backend);
        order.bds_k = k;
        const Keys keys = Must(GenerateAll(engine, std::move(order)));
        if (first.empty()) first = keys;
        EXPECT_TRUE(SameKey(keys[0]->key(), first[0]->key())) << Label(leaf) << " " << backend;
        EXPECT_EQ(keys[0]->backend, backend);
      }
    }
    EXPECT_EQ(first[0]->key().levels[0].bds.k, k);
    EXPECT_TRUE(MatchesSequentialRun(first[0]->key())) << Label(leaf);
  }
}

TEST(Engine, EveryKGivesTheSequentialState) {
  Engine engine({.threads = 3});
  for (int k = 2; k <= 10; k += kSanitized ? 8 : 1) {
    Order order = OrderFor(Set(kMediumSet));
    order.bds_k = k;
    EXPECT_TRUE(MatchesSequentialRun(Must(GenerateAll(engine, std::move(order)))[0]->key())) << k;
  }
}

TEST(Engine, ForOneCallItComputesASmallKeyOnTheCallersThread) {
  const auto threads = [] { return NamesIn("/proc/self/task"); };
  const std::set<std::string> before = threads();
  Engine engine(EngineOptions::ForOneCall(/*most_threads=*/1));
  const Keys keys = Must(GenerateAll(engine, OrderFor(Set(kSmallSet), "cpu", 3)));
  EXPECT_TRUE(MatchesSequentialRun(keys[2]->key()));
  EXPECT_THAT(threads(), testing::IsSubsetOf(before));

  // It keeps to a timeout, so that its caller can report progress and stop.
  const auto endless = Must(engine.Start(OrderFor(Set(kEndlessSet), "cpu")));
  const Progress progress = endless->Await(0, absl::Milliseconds(50));
  EXPECT_EQ(progress.keys_ready, 0);
  EXPECT_GT(progress.fraction_done, 0);
}

TEST(Engine, ThoseForOneCallShareTheirTestedDevicesAndWorkSideBySide) {
  std::vector<const Device*> devices(4);
  std::vector<std::jthread> callers;
  callers.reserve(devices.size());
  for (const Device*& device : devices) {
    callers.emplace_back([&device] {
      Engine engine(EngineOptions::ForOneCall(0));
      for (const char* set : {kSmallSet, kMediumSet}) {
        EXPECT_OK(GenerateAll(engine, OrderFor(Set(set), "cpu", 2)).status());
      }
      device = Must(engine.RouteFor(OrderFor(Set(kSmallSet), "portable"))).stations[0].device;
    });
  }
  callers.clear();
  EXPECT_THAT(devices, testing::Each(devices[0]));
}

TEST(Engine, AnOrderCanNarrowItsWindow) {
  Engine engine({.threads = 2});
  Order order = OrderFor(Set(kSmallSet), "cpu", 100);
  order.max_window = 3;
  const auto generation = Must(engine.Start(std::move(order)));
  EXPECT_EQ(generation->Await(2, absl::Minutes(1)).keys_ready, 3);
  EXPECT_EQ(generation->Await(3, absl::Milliseconds(100)).keys_ready, 3);
}

TEST(Engine, AnOrderThatFindsNoMemoryFailsAlone) {
  std::atomic<bool> has_memory = false;
  Engine engine(SpiedOn(2, [&](auto, auto&) {
    if (!has_memory) throw std::bad_alloc();
  }));
  EXPECT_THAT(GenerateAll(engine, OrderFor(Set(kSmallSet))), IsError(kResourceExhausted, "memory"));
  has_memory = true;
  EXPECT_OK(GenerateAll(engine, OrderFor(Set(kSmallSet))).status());
}

TEST(Engine, ABatchLargerThanItsWindowArrivesInOrderWithFreshSeeds) {
  Engine engine({.threads = 3});
  const Keys keys =
      Must(GenerateAll(engine, OrderFor(ToySet(Set(kSmallSet).top().leaf, 2), "cpu", 600)));
  std::set<std::string> seeds;
  for (size_t i = 0; i < keys.size(); ++i) {
    EXPECT_EQ(keys[i]->index, i);
    EXPECT_TRUE(MatchesSequentialRun(keys[i]->key()));
    seeds.insert(ToHex(keys[i]->key().seeds.Reveal()));
  }
  EXPECT_EQ(seeds.size(), 600);
}

TEST(Engine, OneBatchHoldsJobsOfSeveralKeys) {
  size_t most_trees = 0;
  Engine engine(SpiedOn(1, [&](absl::Span<const SubtreeJob> jobs, std::vector<SubtreeResult>&) {
    std::set<const TreeInput*> trees;
    for (const SubtreeJob& job : jobs) trees.insert(job.tree);
    most_trees = std::max(most_trees, trees.size());
  }));
  Must(GenerateAll(engine, OrderFor(ToySet(Set(kSmallSet).top().leaf, 2), "auto", 50)));
  EXPECT_GT(most_trees, 1);
}

TEST(Engine, XmssKeysOfABatchEqualASequentialRuns) {
  Engine engine({.threads = 3});
  const ParameterSet set = ToySet(Set("XMSS-SHA2_10_256").top().leaf, kSanitized ? 2 : 5);
  for (const std::string& backend : kCpuBackends) {
    if (CpuBackendNamed(backend) == nullptr || !HasKernel(backend, set.top().leaf)) continue;
    Order order = OrderFor(set, backend, kKeysAbreast + 1);
    order.verification = Verification::kFull;
    for (const auto& key : Must(GenerateAll(engine, std::move(order)))) {
      EXPECT_TRUE(MatchesSequentialRun(key->key())) << backend << " " << key->index;
    }
  }
}

TEST(Engine, HypertreesOfABatchSurviveFullVerification) {
  if (kSanitized) GTEST_SKIP() << "its trees take too long";
  Engine engine({.threads = 3});
  Order order = OrderFor(Set("XMSSMT-SHA2_20/4_256"), "auto", kKeysAbreast + 1);
  order.verification = Verification::kFull;
  EXPECT_OK(GenerateAll(engine, std::move(order)).status());
}

TEST(Engine, AllKeysOfABatchGoAbreastButTheLastFew) {
  uint64_t abreast = 0;
  uint64_t alone = 0;
  Engine engine(SpiedOn(1, [&](absl::Span<const SubtreeJob> jobs, auto&) {
    while (!jobs.empty()) {
      const auto first = jobs.subspan(0, kKeysAbreast);
      const bool same = std::ranges::count(first, jobs[0].root, &SubtreeJob::root) == kKeysAbreast;
      const int width = same ? kKeysAbreast : 1;
      (same ? abreast : alone) += uint64_t{LeavesUnder(jobs[0].root)} * width;
      jobs.remove_prefix(width);
    }
  }));
  const int height = kSanitized ? 3 : 7;
  const ParameterSet set = ToySet(Set("XMSS-SHA2_10_256").top().leaf, height);
  Must(GenerateAll(engine, OrderFor(set, "auto", 2 * kKeysAbreast + 3)));
  EXPECT_EQ(abreast, 2 * kKeysAbreast << height);
  EXPECT_EQ(alone, 3 << height);
}

TEST(Engine, WorkPausesWhileAWindowOfKeysIsUnreleased) {
  Engine engine({});
  const auto generation = Must(engine.Start(OrderFor(Set(kSmallSet), "auto", 100'000)));
  const uint64_t window = generation->progress().window;
  ASSERT_TRUE(Eventually([&] { return generation->progress().keys_ready == window; }));
  EXPECT_EQ(generation->Await(window, absl::Milliseconds(200)).keys_ready, window);
  generation->Release(3);
  EXPECT_TRUE(Eventually([&] { return generation->progress().keys_ready == window + 3; }));
  EXPECT_TRUE(generation->TakeKeys(0, 3).empty());
  EXPECT_EQ(generation->TakeKeys(0, 10).size(), 7);
}

TEST(Engine, AfterCancellingOnlyTheBatchesInFlightFinish) {
  std::atomic<int> batches = 0;
  Engine engine(SpiedOn(2, [&](auto, auto&) { ++batches; }));
  const auto generation = Must(engine.Start(OrderFor(Set(kEndlessSet))));
  ASSERT_TRUE(Eventually([&] { return batches > 3; }));
  generation->Cancel();
  const int at_cancel = batches;
  absl::SleepFor(absl::Milliseconds(300));
  EXPECT_LE(batches, at_cancel + 2);
  EXPECT_TRUE(absl::IsCancelled(generation->progress().status));
}

TEST(Engine, ADeadlineEndsTheOrder) {
  Engine engine({});
  Order order = OrderFor(Set(kEndlessSet));
  order.deadline = absl::Now() + absl::Milliseconds(100);
  EXPECT_THAT(GenerateAll(engine, std::move(order)), IsError(kDeadlineExceeded, "deadline"));
}

TEST(Engine, ASmallOrderOvertakesATallKey) {
  Engine engine({.threads = 1});
  const auto tall = Must(engine.Start(OrderFor(Set(kEndlessSet))));
  Must(GenerateAll(engine, OrderFor(Set(kSmallSet))));
  EXPECT_LT(tall->progress().fraction_done, 0.5);
}

TEST(Engine, AnOrderKeepsToItsThreadCount) {
  std::atomic<int> running = 0;
  std::atomic<bool> overlapped = false;
  Engine engine(SpiedOn(4, [&](auto, auto&) {
    if (++running > 1) overlapped = true;
    absl::SleepFor(absl::Milliseconds(5));
    --running;
  }));
  for (const int threads : {1, 4}) {
    Order order = OrderFor(Set(kMediumSet), "auto", 2);
    order.threads = threads;
    Must(GenerateAll(engine, std::move(order)));
    EXPECT_EQ(overlapped, threads > 1);
  }
}

TEST(Engine, AWrongRootIsWithheld) {
  Engine engine(SpiedOn(1, [](auto, std::vector<SubtreeResult>& results) {
    for (SubtreeResult& result : results) {
      result.root.bytes[0] ^= 1;
      for (Node& node : result.wanted) node.bytes[0] ^= 1;
    }
  }));
  EXPECT_THAT(GenerateAll(engine, OrderFor(Set(kSmallSet))),
              IsError(kInternal, "key 0 was withheld"));
}

TEST(Engine, FullVerificationOnOneBackendUsesAnotherSplit) {
  std::vector<NodeId> roots;
  Engine engine(SpiedOn(1, [&](absl::Span<const SubtreeJob> jobs, auto&) {
    for (const SubtreeJob& job : jobs) roots.push_back(job.root);
  }));
  Order order = OrderFor(Set(kSmallSet));
  order.verification = Verification::kFull;
  EXPECT_TRUE(MatchesSequentialRun(Must(GenerateAll(engine, std::move(order)))[0]->key()));
  uint32_t leaves = 0;
  for (const NodeId root : roots) leaves += LeavesUnder(root);
  EXPECT_EQ(leaves, 64);
  EXPECT_EQ(std::ranges::count(roots, NodeId{0, 1}), 1);
}

TEST(Engine, AKeyFromTwoCpuBackendsIsRightAndNamesTheOneThatDidMost) {
  std::map<std::string, uint64_t> leaves;
  EngineOptions options = SpiedOn(1, {});
  options.sources.cpu = [&] {
    std::vector<BackendOffer> offers;
    for (const std::string name : {"a", "b"}) {
      // Whichever gets the first batch is slow from then on.
      const Spy spy = [&, name, slow = false](absl::Span<const SubtreeJob> jobs, auto&) mutable {
        slow = slow || leaves.empty();
        for (const SubtreeJob& job : jobs) leaves[name] += LeavesUnder(job.root);
        const double until = SecondsOn(CLOCK_THREAD_CPUTIME_ID) + (slow ? 0.5 : 0);
        while (SecondsOn(CLOCK_THREAD_CPUTIME_ID) < until) std::this_thread::yield();
      };
      offers.push_back({name, std::make_unique<SpyBackend>(spy)});
    }
    return offers;
  };
  Engine engine(std::move(options));
  const Keys keys = Must(GenerateAll(engine, OrderFor(Set(kMediumSet))));
  EXPECT_TRUE(MatchesSequentialRun(keys[0]->key()));
  ASSERT_EQ(leaves.size(), 2);
  EXPECT_EQ(keys[0]->backend, leaves["a"] > leaves["b"] ? "a" : "b");
}

TEST(Engine, RefusesBadOrders) {
  Engine engine({});
  const ParameterSet set = Set(kSmallSet);
  EXPECT_THAT(engine.Start(OrderFor(set, "auto", kMaxKeysPerOrder + 1)),
              IsError(kInvalidArgument, "1 to 100000000"));
  EXPECT_THAT(engine.Start(OrderFor(set, "fpga")), IsError(kInvalidArgument, "unknown back end"));
  EXPECT_THAT(engine.Start(SeededOrder(set, Bytes(39))),
              IsError(kInvalidArgument, "takes 40 bytes"));
  Order twins = SeededOrder(set, Bytes(40));
  twins.count = 2;
  EXPECT_THAT(engine.Start(std::move(twins)), IsError(kInvalidArgument, "exactly one key"));
  EXPECT_THAT(engine.Start(OrderFor(Set("XMSS-SHAKE_10_256"), "sha-ni")),
              IsError(kUnavailable, "sha-ni is unavailable"));
}

}  // namespace
}  // namespace keygrove
