// What a second computation costs, in CPU time on one core. docs/reference/performance.md explains
// it.
#include <functional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/cpu_limit.h"
#include "bench/measure.h"
#include "engine/benchmark.h"
#include "engine/plans/signature_plan.h"

namespace keygrove {
namespace {

constexpr int kTurns = 21;

// Items for each turn: one, as a person asks for, and a batch.
constexpr uint64_t kCounts[] = {1, 16};

// "x_twice" is how many times as fast one computation is as two.
void Compare(benchmark::State& state, const std::string& unit, uint64_t count,
             const std::function<void(Verification)>& work) {
  const auto with = [&](Verification verification) -> Workload {
    return [&, verification] {
      work(verification);
      return static_cast<double>(count);
    };
  };
  work(Verification::kFull);  // For the self-tests.
  MeasureAgainst(state, unit, with(Verification::kSample), "x_twice", with(Verification::kFull),
                 CLOCK_PROCESS_CPUTIME_ID);
}

void RegisterKeys(const ParameterSet& params, uint64_t count) {
  Register(absl::StrCat("keys/", params.name, "/", count), kTurns, [=](benchmark::State& state) {
    Engine engine({.threads = 1});
    Compare(state, "keys", count, [&](Verification verification) {
      Order order;
      order.params = params;
      order.count = count;
      order.verification = verification;
      CHECK_OK(MakeAndDrop(engine, std::move(order), [] { return false; }));
    });
  });
}

void RegisterSignatures(const ParameterSet& params, uint64_t count) {
  Register(
      absl::StrCat("signatures/", params.name, "/", count), kTurns, [=](benchmark::State& state) {
        Engine engine({.threads = 1});
        const PrivateKey key = OneKey(engine, params);
        Compare(state, "signatures", count, [&](Verification verification) {
          OrDie(SignOnEngine(engine, key, SomeDigests(key, count), {.verification = verification}));
        });
      });
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  using keygrove::FindParameterSet;
  using keygrove::OrDie;
  benchmark::Initialize(&argc, argv);
  benchmark::AddCustomContext("cpu", keygrove::CpuModelName());
  for (const uint64_t count : keygrove::kCounts) {
    for (const char* name :
         {"LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4", "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4",
          "LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W1", "LMS_SHAKE_M32_H10/LMOTS_SHAKE_N32_W4",
          "XMSS-SHA2_10_256", "XMSSMT-SHA2_20/4_256", "SLH-DSA-SHA2-128s"}) {
      keygrove::RegisterKeys(OrDie(FindParameterSet(name)), count);
    }
    for (const char* name : {"SLH-DSA-SHA2-128s", "SLH-DSA-SHA2-128f", "SLH-DSA-SHA2-256f",
                             "SLH-DSA-SHAKE-128s", "SLH-DSA-SHAKE-128f"}) {
      keygrove::RegisterSignatures(OrDie(FindParameterSet(name)), count);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
