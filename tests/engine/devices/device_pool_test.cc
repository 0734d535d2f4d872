// Which of the CPU's back ends an order gets.
#include <pthread.h>

#include <set>
#include <string>

#include "tests/support/keys.h"

namespace keygrove {
namespace {

std::set<std::string> BackendsFor(Engine& engine, const Order& order) {
  std::set<std::string> names;
  for (const Station& station : Must(engine.RouteFor(order)).stations) {
    names.insert(station.device->info().backend);
  }
  return names;
}

TEST(DevicePool, ASmallOrderTestsOneBackendUntilManyHaveMadeTheOthersWorthIt) {
  if (CpuBackendNamed("avx512") == nullptr) GTEST_SKIP() << "this CPU lacks AVX-512";
  Engine engine({.threads = 1, .sources = DeviceSources::CpuOnly()});
  EXPECT_EQ(BackendsFor(engine, OrderFor(Set(kSmallSet), "cpu", 1)),
            std::set<std::string>{"avx512"});
  for (int i = 0; i < 100; ++i) Must(engine.Start(OrderFor(Set(kSmallSet), "cpu", 1)));
  const std::set<std::string> later = BackendsFor(engine, OrderFor(Set(kSmallSet), "cpu", 1));
  EXPECT_TRUE(later.contains("avx512") && later.contains("avx512-x2"));
}

TEST(DevicePool, ACallerWithASmallStackDoesWithoutTheLargeKernelsButRetiresNone) {
  if (kSanitized) GTEST_SKIP() << "the sanitizers need larger stacks";
  if (CpuBackendNamed("avx512") == nullptr) GTEST_SKIP() << "this CPU lacks AVX-512";
  Engine engine({.threads = 1, .sources = DeviceSources::CpuOnly()});
  const auto has_two_vectors = [](void* same_engine) -> void* {
    const Order order = OrderFor(Set("XMSS-SHA2_10_512"), "cpu", 10);
    const bool has = BackendsFor(*static_cast<Engine*>(same_engine), order).contains("avx512-x2");
    return has ? same_engine : nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{128} << 10);
  pthread_t thread = {};
  ASSERT_EQ(pthread_create(&thread, &attributes, has_two_vectors, &engine), 0);
  void* result = nullptr;
  pthread_join(thread, &result);
  pthread_attr_destroy(&attributes);
  EXPECT_EQ(result, nullptr);
  EXPECT_NE(has_two_vectors(&engine), nullptr);
}

TEST(CpuBackends, EachCanBeNamedAndAnotherPlatformsIsUnavailable) {
  EXPECT_THAT(kCpuBackends, testing::IsSubsetOf(BackendNames()));
  Engine engine({});
  for (const std::string name : kInstructionSetNames) {
    if (std::ranges::count(kCpuBackends, name) > 0) continue;
    EXPECT_THAT(engine.RouteFor(OrderFor(Set(kSmallSet), name)).status(),
                IsError(absl::StatusCode::kUnavailable, "for another kind of CPU"));
  }
}

}  // namespace
}  // namespace keygrove
