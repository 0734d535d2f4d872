// Whatever goes wrong with a card, the caller gets right keys or a clear error.
#include <atomic>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "engine/devices/self_test.h"
#include "kernels/cuda/cards.h"
#include "kernels/cuda/emulator/emulator.h"
#include "tests/support/child.h"
#include "tests/support/spy_backend.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;
using std::chrono::milliseconds;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A machine whose "cuda" cards are emulated.
class Machine {
 public:
  explicit Machine(const EmulatorOptions& options, milliseconds timeout = milliseconds(300))
      : emulator_(Emulator::Create(options)) {
    EngineOptions engine = SpiedOn(2, [this](auto, auto&) {
      if (cpu_may_start) CHECK(Eventually(cpu_may_start));
    });
    engine.sources.cuda = [emulator = std::shared_ptr<CardDriver>(emulator_), timeout] {
      return OfferCards("cuda", emulator, {.launch = timeout});
    };
    engine.sources.cuda_emulated = [] { return std::vector<BackendOffer>(); };
    engine.fault_log = [this](const Device& device, const absl::Status& reason) {
      const std::scoped_lock lock(mutex_);
      log_.push_back(absl::StrCat(device.info().name, ": ", reason.message()));
    };
    engine_.emplace(std::move(engine));
    engine_->TestedDevices();  // Wakes the cards, so that `auto` uses them for small orders too.
  }

  absl::StatusOr<Keys> Generate(const std::string& backend, Verification verification = {},
                                int height = 5, uint64_t count = 16) {
    Order order = OrderFor(ToySet(Set(kSmallSet).top().leaf, height), backend, count);
    order.verification = verification;
    return GenerateAll(*engine_, std::move(order));
  }

  std::vector<std::string> UnavailableDevices() {
    std::vector<std::string> reasons;
    for (const Device* device : engine_->TestedDevices()) {
      if (device->availability().ok()) continue;
      reasons.push_back(absl::StrCat(device->info().name, ": ", device->availability().message()));
    }
    return reasons;
  }

  std::vector<std::string> log() {
    const std::scoped_lock lock(mutex_);
    return log_;
  }

  // The CPU waits for this, so that it cannot finish before a card meets its fault.
  std::function<bool()> cpu_may_start;

 private:
  std::shared_ptr<Emulator> emulator_;
  std::mutex mutex_;
  std::vector<std::string> log_;
  std::optional<Engine> engine_;
};

void ExpectRightKeys(const absl::StatusOr<Keys>& keys) {
  ASSERT_OK(keys.status());
  for (const auto& key : *keys) EXPECT_TRUE(MatchesSequentialRun(key->key()));
}

struct StartFault {
  std::string name;
  EmulatorOptions options;
  std::string reason;
};

EmulatorOptions Always(LaunchFault fault) {
  return {.fault = [fault](int, KernelKind, const LaunchArgs&) { return fault; }};
}

class AtStart : public testing::TestWithParam<StartFault> {};

INSTANTIATE_TEST_SUITE_P(
    , AtStart,
    testing::Values(StartFault{"NoDriver", {.driver_version = 0}, "no NVIDIA driver"},
                    StartFault{"OldDriver", {.driver_version = 12040}, "supports CUDA 12.4"},
                    StartFault{"NoCard", {.cards = 0}, "finds no card"},
                    StartFault{"OldCard", {.compute_capability = 70}, "the card is sm_70"},
                    StartFault{"NoMemory", {.device_memory = 100 << 20}, "out of memory"},
                    StartFault{"RefusedLaunch", Always(LaunchFault::kRefused), "could not launch"},
                    StartFault{"Crash", Always(LaunchFault::kCrash), "could not run"},
                    StartFault{"Hang", Always(LaunchFault::kHang), "did not finish within"},
                    StartFault{"WrongResult", Always(LaunchFault::kFlipFirst), "self-test"}),
    [](const auto& info) { return info.param.name; });

TEST_P(AtStart, AutoUsesTheCpuAndCudaIsRefusedWithTheReason) {
  Machine machine(GetParam().options);
  const absl::StatusOr<Keys> keys = machine.Generate("auto");
  ASSERT_NO_FATAL_FAILURE(ExpectRightKeys(keys));
  EXPECT_EQ(keys->front()->backend, "portable");
  EXPECT_THAT(machine.UnavailableDevices(), ElementsAre(HasSubstr(GetParam().reason)));
  EXPECT_THAT(machine.Generate("cuda"), IsError(kUnavailable, GetParam().reason));
  const bool has_no_gpu = GetParam().options.driver_version == 0 || GetParam().options.cards == 0;
  EXPECT_EQ(machine.log(), has_no_gpu ? std::vector<std::string>() : machine.UnavailableDevices());
}

TEST(TheOldestCard, IsAT4) {
  Machine machine({.compute_capability = 75});
  ExpectRightKeys(machine.Generate("cuda"));
  EXPECT_THAT(machine.UnavailableDevices(), IsEmpty());
}

// Strikes card 0's launches of leaves after the first `spared` of the order's own: `times` of them.
class Saboteur {
 public:
  Saboteur(LaunchFault fault, int spared, int times)
      : fault_(fault), spared_(spared), times_(times) {}

  EmulatorOptions On(int cards) {
    return {.cards = cards, .fault = [this](int card, KernelKind kind, const LaunchArgs& args) {
              if (kind != KernelKind::kLeaves || args.params != Set(kSmallSet).top().leaf)
                return kNone;
              if (card != 0) {
                // The healthy card must not finish first either.
                if (++other_launches_ > kSelfTestLaunches)
                  CHECK(Eventually([&] { return struck(); }));
                return kNone;
              }
              const int launch = launches_++ - kSelfTestLaunches - spared_;
              return launch >= 0 && launch < times_ ? fault_ : kNone;
            }};
  }

  bool struck() const { return launches_ > kSelfTestLaunches + spared_; }

 private:
  static constexpr int kSelfTestLaunches = 3;
  static constexpr LaunchFault kNone = LaunchFault::kNone;

  LaunchFault fault_;
  int spared_;
  int times_;
  std::atomic<int> launches_ = 0;
  std::atomic<int> other_launches_ = 0;
};

struct RunningFault {
  std::string name;
  LaunchFault fault;
  std::string reason;
};

class InMidRequest : public testing::TestWithParam<RunningFault> {
 protected:
  // Enough that the others do not run out of work and take over the spoilt batch.
  static inline const int kKeys = kSanitized ? 48 : 250;
  Saboteur saboteur_{GetParam().fault, /*spared=*/1, /*times=*/1'000'000};
};

INSTANTIATE_TEST_SUITE_P(
    , InMidRequest,
    testing::Values(RunningFault{"RefusedLaunch", LaunchFault::kRefused, "could not launch"},
                    RunningFault{"Crash", LaunchFault::kCrash, "could not run"},
                    RunningFault{"Hang", LaunchFault::kHang, "did not finish within"},
                    RunningFault{"WrongResult", LaunchFault::kFlipAll, "self-test"}),
    [](const auto& info) { return info.param.name; });

TEST_P(InMidRequest, AutoFinishesOnTheCpuAndSaysWhy) {
  Machine machine(saboteur_.On(1));
  machine.cpu_may_start = [&] { return saboteur_.struck(); };
  ExpectRightKeys(machine.Generate("auto", Verification::kFull, 5, kKeys));
  ASSERT_TRUE(Eventually([&] { return !machine.log().empty(); }));
  EXPECT_THAT(machine.log(), ElementsAre(HasSubstr(GetParam().reason)));
  EXPECT_EQ(machine.UnavailableDevices(), machine.log());
  EXPECT_EQ(Must(machine.Generate("auto")).front()->backend, "portable");
}

TEST_P(InMidRequest, CudaFailsWithTheReason) {
  Machine machine(saboteur_.On(1));
  EXPECT_THAT(machine.Generate("cuda", {}, 5, kKeys), IsError(kUnavailable, GetParam().reason));
}

TEST_P(InMidRequest, ASecondCardFinishesAndStaysInUse) {
  Machine machine(saboteur_.On(2));
  const absl::StatusOr<Keys> keys = machine.Generate("cuda", Verification::kFull, 5, kKeys);
  ASSERT_NO_FATAL_FAILURE(ExpectRightKeys(keys));
  EXPECT_EQ(keys->back()->backend, "cuda");
  ASSERT_TRUE(Eventually([&] { return !machine.log().empty(); }));
  EXPECT_THAT(machine.UnavailableDevices(), ElementsAre(testing::StartsWith("cuda:0: ")));
}

TEST(OneFlippedLeaf, IsCaughtByFullVerificationAndTheCpuMakesTheKeyAgain) {
  Saboteur saboteur(LaunchFault::kFlipFirst, /*spared=*/0, /*times=*/1);
  Machine machine(saboteur.On(1));
  machine.cpu_may_start = [&] { return saboteur.struck(); };
  ExpectRightKeys(machine.Generate("auto", Verification::kFull, 10, kSanitized ? 2 : 12));
  EXPECT_THAT(machine.log(), ElementsAre(HasSubstr("two computations of one tree differ")));
}

TEST(OneFlippedLeaf, FailsACudaOrderUnderFullVerification) {
  Saboteur saboteur(LaunchFault::kFlipFirst, /*spared=*/1, /*times=*/1);
  Machine machine(saboteur.On(1));
  EXPECT_THAT(machine.Generate("cuda", Verification::kFull, 10, 1),
              IsError(kUnavailable, "two computations of one tree differ"));
}

TEST(HealthyCards, ShareAnOrderWithTheCpu) {
  Saboteur counter(LaunchFault::kNone, 0, 0);
  Machine machine(counter.On(2));
  machine.cpu_may_start = [&] { return counter.struck(); };
  ExpectRightKeys(machine.Generate("auto", Verification::kFull, 10, 2));
  EXPECT_TRUE(counter.struck());
  EXPECT_THAT(machine.UnavailableDevices(), IsEmpty());
}

TEST(ASlowCard, DoesNotHoldUpTheLastJob) {
  Saboteur saboteur(LaunchFault::kSlow, /*spared=*/0, /*times=*/1);
  EmulatorOptions options = saboteur.On(1);
  options.slow_launch = std::chrono::hours(1);
  Machine machine(options, milliseconds(kSanitized ? 20'000 : 5'000));
  machine.cpu_may_start = [&] { return saboteur.struck(); };
  const absl::StatusOr<Keys> keys = machine.Generate("auto", {}, 8, 1);
  EXPECT_THAT(machine.log(), IsEmpty()) << "the key waited for the launch to time out";
  ExpectRightKeys(keys);
}

TEST(ACallThatNeverReturns, RetiresTheCardAndNamesIt) {
  const auto gate = std::make_shared<absl::Notification>();
  EngineOptions options;
  options.sources.cuda = [gate] {
    const std::shared_ptr<CardDriver> driver =
        Emulator::Create({.fault = [gate](int, KernelKind, const LaunchArgs&) {
          gate->WaitForNotification();
          return LaunchFault::kNone;
        }});
    return OfferCards("cuda", driver, {.call = milliseconds(200)});
  };
  {
    Engine engine(std::move(options));
    EXPECT_THAT(GenerateAll(engine, OrderFor(Set(kSmallSet), "cuda")),
                IsError(kUnavailable, "did not return within 200ms (emulated card 0)"));
    ExpectRightKeys(GenerateAll(engine, OrderFor(Set(kSmallSet), "auto")));
  }
  gate->Notify();
  EXPECT_TRUE(Eventually([] { return !GuardedThread::AnyLeftBehind(); }));
}

TEST(Variants, TheFastestGetsTheWorkAndAWrongOneRetiresTheCard) {
  const auto with = [](LaunchFault on_the_last, std::atomic<uint32_t>& latest) {
    return EmulatorOptions{.variants = 3,
                           .slow_launch = milliseconds(1500),
                           .fault = [=, &latest](int, KernelKind kind, const LaunchArgs& args) {
                             // Only this kind, so that the card's first self-test is quick.
                             const bool fills_the_card = kind == KernelKind::kLeaves &&
                                                         args.params == Set(kSmallSet).top().leaf &&
                                                         args.chain_ends.size == 0;
                             if (!fills_the_card) return LaunchFault::kNone;
                             latest = args.variant;
                             if (args.variant == 2) return on_the_last;
                             return args.variant == 0 ? LaunchFault::kSlow : LaunchFault::kNone;
                           }};
  };
  std::atomic<uint32_t> latest = 0;
  ExpectRightKeys(Machine(with(LaunchFault::kSlow, latest), milliseconds(60'000)).Generate("cuda"));
  EXPECT_EQ(latest, 1);
  EXPECT_THAT(Machine(with(LaunchFault::kFlipFirst, latest), milliseconds(60'000)).Generate("cuda"),
              IsError(kUnavailable, "self-test"));
}

TEST(Seeds, AreGoneFromDeviceAndPinnedMemoryAfterABatch) {
  const LeafParams params = Set(kSmallSet).top().leaf;
  const TreeSpec tree = SelfTestTree(params);
  for (const LaunchFault fault : {LaunchFault::kNone, LaunchFault::kRefused}) {
    bool were_there = false;
    std::shared_ptr<Emulator> emulator;
    emulator = Emulator::Create({.fault = [&](int, KernelKind, const LaunchArgs&) {
      were_there = were_there || emulator->MemoryHolds(tree.secret_seed.Reveal());
      return fault;
    }});
    const auto offers = OfferCards("cuda", std::shared_ptr<CardDriver>(emulator));
    EXPECT_EQ(RunSelfTest(**offers[0].backend, params, 2).ok(), fault == LaunchFault::kNone);
    EXPECT_TRUE(were_there);
    EXPECT_FALSE(emulator->MemoryHolds(tree.secret_seed.Reveal()));
  }
}

}  // namespace
}  // namespace keygrove
