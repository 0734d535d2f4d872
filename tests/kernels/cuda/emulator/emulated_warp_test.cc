// The arithmetic that only a card uses, the emulator's model of a warp, and the kernel that relies
// on that.
#include <atomic>
#include <bit>

#include "engine/devices/self_test.h"
#include "kernels/cuda/cards.h"
#include "kernels/cuda/device/halves.h"
#include "kernels/cuda/emulator/emulated_warp.h"
#include "kernels/cuda/emulator/emulator.h"
#include "tests/support/keys.h"

namespace keygrove {
namespace {

constexpr absl::StatusCode kWarpFault = absl::StatusCode::kInternal;

TEST(WordsInHalves, GiveWhatWholeWordsDo) {
  std::mt19937_64 random(7);
  for (int bits = 1; bits < 64; ++bits) {
    const uint64_t x = random();
    const uint64_t y = random();
    const uint64_t z = random();
    EXPECT_EQ(ByHalves::RotateRight(x, bits), std::rotr(x, bits)) << bits;
    EXPECT_EQ(ByHalves::Xor3(x, y, z), x ^ y ^ z);
    EXPECT_EQ(ByHalves::XorAndNot(x, y, z), x ^ (~y & z));
  }
}

TEST(EmulatedWarp, EitherBarrierOfAChainIsMissedWhenItIsLeftOut) {
  const LeafParams params = Set("XMSS-SHA2_10_256").top().leaf;
  const auto run = [&](std::optional<uint32_t> omitted) {
    const auto offers = OfferCards(
        "cuda", std::shared_ptr<CardDriver>(Emulator::Create({.omitted_barrier = omitted})));
    return RunSelfTest(**offers.front().backend, params, kWarpSize, kWarpSize);
  };
  EXPECT_OK(run(std::nullopt));
  EXPECT_THAT(run(0), IsError(kWarpFault, "a barrier is missing"));
  EXPECT_THAT(run(1), IsError(kWarpFault, "a barrier is missing"));
}

TEST(EmulatedWarp, ARaceIsFoundEvenIfTheThreadsTakeALuckyOrder) {
  using enum WarpModel::Access;
  for (const auto& accesses : {std::pair{kWrite, kRead}, {kRead, kWrite}, {kWrite, kWrite}}) {
    std::atomic<bool> first_is_done = false;
    const absl::Status status = RunEmulatedWarp([&](uint32_t thread, WarpModel& warp) {
      warp.Row(thread, thread, kWrite);
      warp.Sync(thread);
      if (thread == 0) {
        warp.Row(thread, 7, accesses.first);
        first_is_done = true;
        first_is_done.notify_all();
      } else if (thread == 1) {
        first_is_done.wait(false);
        warp.Row(thread, 7, accesses.second);
      }
    });
    EXPECT_THAT(status, IsError(kWarpFault, "race on row 7"));
  }
}

TEST(EmulatedWarp, ARowThatNoThreadWroteCannotBeRead) {
  const auto read = [](uint32_t thread, WarpModel& warp) {
    warp.Row(thread, 3, WarpModel::Access::kRead);
  };
  EXPECT_THAT(RunEmulatedWarp(read), IsError(kWarpFault, "row 3"));
}

TEST(EmulatedWarp, ABarrierThatOneThreadSkipsIsAFault) {
  const auto diverge = [](uint32_t thread, WarpModel& warp) {
    if (thread != 5) warp.Sync(thread);
  };
  EXPECT_THAT(RunEmulatedWarp(diverge), IsError(kWarpFault, "only some threads"));
}

TEST(KeysOfABatch, GoAbreastOnACardButForTheLastFew) {
  std::atomic<uint32_t> abreast = 0;
  std::atomic<uint32_t> alone = 0;
  const std::shared_ptr<CardDriver> emulator =
      Emulator::Create({.resident_threads = 4 * kWarpSize,
                        .fault = [&](int, KernelKind kind, const LaunchArgs& args) {
                          if (kind == KernelKind::kAbreast) abreast += args.threads;
                          if (kind == KernelKind::kChains) alone += args.leaves;
                          return LaunchFault::kNone;
                        }});
  EngineOptions options;
  options.sources.cuda = [&] { return OfferCards("cuda", emulator); };
  Engine engine(std::move(options));
  const ParameterSet set = ToySet(Set("XMSS-SHA2_10_256").top().leaf, 2);
  ASSERT_OK(engine.RouteFor(OrderFor(set, "cuda")).status());
  EXPECT_GT(abreast.exchange(0), 0) << "the self-test leaves that kernel out";
  alone = 0;

  const Keys keys = Must(GenerateAll(engine, OrderFor(set, "cuda", kWarpSize + 3)));
  EXPECT_EQ(abreast, kWarpSize << 2);
  EXPECT_EQ(alone, 3 << 2);
  for (const auto& key : keys) EXPECT_TRUE(MatchesSequentialRun(key->key())) << key->index;
}

}  // namespace
}  // namespace keygrove
