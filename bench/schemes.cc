// All schemes side by side on one core, and the comparisons that the experimental ones' authors
// published. docs/reference/performance.md explains them.
#include <openssl/evp.h>

#include <numeric>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/cpu_limit.h"
#include "bench/measure.h"
#include "bench/scheme_work.h"
#include "kernels/cpu/backend.h"
#include "kernels/cpu/hasher.h"
#include "schemes/signing.h"
#include "schemes/xmss/counter_sets.h"

namespace {
thread_local uint64_t plain_hashes = 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's --wrap
// chooses these names. Every hash of the plain schemes starts with this call.
extern "C" int __real_EVP_MD_CTX_copy_ex(EVP_MD_CTX*, const EVP_MD_CTX*);
extern "C" int __wrap_EVP_MD_CTX_copy_ex(EVP_MD_CTX* context, const EVP_MD_CTX* fresh) {
  ++plain_hashes;
  return __real_EVP_MD_CTX_copy_ex(context, fresh);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace keygrove {
namespace {

constexpr char kWotsBr[] = "XMSS-BR-SHA2_10_256";
constexpr char kHaraka[] = "SPHINCS+-Haraka-128s";

constexpr const char* kSideBySide[] = {
    "XMSS-SHA2_10_256",
    "XMSS-SHA2_10_512",
    "XMSSMT-SHA2_60/6_256",
    "XMSSMT-SHA2_60/12_256",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8",
    "SLH-DSA-SHA2-128s",
    "SLH-DSA-SHA2-128f",
    kWotsBr,
    "XMSS-C560-SHA2_10_256",
    "XMSS-C640-SHA2_10_256",
    "MSS-SHA2_H10W4",
    "GMSS-SHA2_H10W4,H10W8",
    "GMSS-SHA2_H10W8,H10W4",
    kHaraka,
    "SPHINCS+-Haraka-128f",
    "K2SN-MSS_H10",
};

ParameterSet Named(std::string_view name) { return OrDie(FindParameterSet(name)); }

// The core's clock, from a chain of additions that each take one cycle.
double Cycles() {
  constexpr int kTurns = 100'000;
  uint64_t sum = 1;
  for (int i = 0; i < kTurns; ++i) asm volatile(".rept 100\nadd %0, %0\n.endr" : "+r"(sum));
  return 100.0 * kTurns;
}

double SecondsEach(const Workload& work) {
  std::vector<double> times(3);
  for (double& time : times) {
    const double start = SecondsOn(CLOCK_PROCESS_CPUTIME_ID);
    const double units = work();
    time = (SecondsOn(CLOCK_PROCESS_CPUTIME_ID) - start) / units;
  }
  std::ranges::sort(times);
  return times[1];
}

void RegisterRow(const std::string& name, const std::function<SchemeWork()>& make) {
  Register("side_by_side/" + name, 1, [=](benchmark::State& state) {
    for ([[maybe_unused]] auto turn : state) {
      SchemeWork work = make();
      const ParameterSet& params = work.params();
      state.counters["key_ms"] = 1e3 * SecondsEach([&] { return work.MakeKey(); });
      const double signing = SecondsEach([&] { return work.Sign(); });
      state.counters["sign_us"] = 1e6 * signing;
      state.counters["sign_cycles"] = signing / SecondsEach(&Cycles);
      state.counters["verify_us"] = 1e6 * SecondsEach([&] { return work.Verify(); });
      state.counters["verifier_hashes"] = static_cast<double>(CompressionsToVerify(params));
      state.SetLabel(absl::StrCat(WireFor(params.top()).PublicKeySize(params), " and ",
                                  WireFor(params.top()).SignatureSize(params), " bytes"));
      state.SetIterationTime(signing);
    }
  });
}

void RegisterAgainst(const char* title, double (SchemeWork::*action)(), int turns,
                     const std::string& name, const std::string& rival) {
  Register(absl::StrCat("against/", title, "/", name, "/", rival), turns,
           [=](benchmark::State& state) {
             SchemeWork ours(Named(name));
             SchemeWork theirs(Named(rival));
             // The first call also makes the key.
             if (action != &SchemeWork::MakeKey) {
               ours.Sign();
               theirs.Sign();
             }
             MeasureAgainst(
                 state, title, [&] { return (ours.*action)(); }, "x_rival",
                 [&] { return (theirs.*action)(); });
           });
}

void RegisterPair(const std::string& name, const std::string& rival, int key_turns) {
  RegisterAgainst("key", &SchemeWork::MakeKey, key_turns, name, rival);
  RegisterAgainst("sign", &SchemeWork::Sign, 5, name, rival);
  RegisterAgainst("verify", &SchemeWork::Verify, 5, name, rival);
}

// The mean over signatures of different messages.
void RegisterSteps(const std::string& name, uint32_t trials, int messages) {
  Register(absl::StrCat("verifier_steps/", name, "/", trials), 1, [=](benchmark::State& state) {
    for ([[maybe_unused]] auto turn : state) {
      const TreeParams top = Named(name).top();
      int message = 0;
      double steps = 0;
      const double seconds = SecondsEach([&] {
        for (int i = 0; i < messages; ++i) {
          const auto hash = OrDie(UncountedHash::Of(BigEndian(++message, 160), MessageIn({})));
          const Node digest = hash.DigestWith(
              OrDie(FindCounter(FastHasher(), top.leaf, hash, TargetSum(top), trials, {})));
          for (const uint8_t digit : ChainRulesFor(top.leaf).DigitsToSign(top.leaf, digest)) {
            steps += LastDigit(top.leaf) - digit;
          }
        }
        return messages;
      });
      state.counters["steps"] = steps / message;
      state.SetIterationTime(seconds);
    }
  });
}

// On the plain scheme, with the signer's own check, and across two boundaries of the bottom trees.
void RegisterCostliest(const std::string& name) {
  Register("costliest_signature/" + name, 1, [=](benchmark::State& state) {
    for ([[maybe_unused]] auto turn : state) {
      Engine engine({});
      PrivateKey key = OneKey(engine, Named(name));
      std::vector<double> costs(2100);
      for (double& cost : costs) {
        plain_hashes = 0;
        key.levels.back().bds.known_leaves.clear();  // As for a signer that starts anew each time.
        OrDie(Sign(PlainHasher(), key, MessageIn({})));
        cost = static_cast<double>(plain_hashes);
      }
      const double mean =
          std::reduce(costs.begin(), costs.end()) / static_cast<double>(costs.size());
      state.counters["mean_hashes"] = mean;
      state.counters["x_mean"] = std::ranges::max(costs) / mean;
      state.SetIterationTime(1);
    }
  });
}

void RegisterOnBackend(const BackendOffer& offer) {
  Backend& backend = **offer.backend;
  const auto has = [&](const LeafParams& leaf) { return OrDie(backend.ShapeFor(leaf)).lanes > 0; };
  if (const LeafParams leaf = Named(kWotsBr).top().leaf; has(leaf)) {
    Register("counter_search/" + offer.name, 21, [&, leaf](benchmark::State& state) {
      const auto hasher = MakeLaneHasher(
          std::ranges::find(InstructionSets(), offer.name, &InstructionSet::name)->select);
      // A message of 32 bytes behind its prefix, so that a trial is one compression.
      const UncountedHash hash = OrDie(UncountedHash::Of(Bytes(160), MessageIn({})));
      const Workload search = [&] {
        OrDie(FindCounter(*hasher, leaf, hash, 0, 1 << 20, {}));
        return 1 << 20;
      };
      MeasureAgainst(state, "compressions", search, "of_chain_loop", BareChains(backend, leaf));
    });
  }
  for (const char* name : {"MSS-SHA2_H12W4", "GMSS-SHA2_H10W4,H10W8", "K2SN-MSS_H10", kHaraka}) {
    const absl::StatusOr<ParameterSet> params = FindParameterSet(name);
    if (!params.ok() || !has(params->top().leaf)) continue;
    Register(absl::StrCat("key/", offer.name, "/", name), 11, [&, params](benchmark::State& state) {
      Engine engine({.threads = 1});
      MeasureAgainst(state, "compressions",
                     WholeKeys(engine, *params, offer.name, params->stateless ? 16 : 1),
                     "of_chain_loop", BareChains(backend, params->top().leaf));
    });
  }
  if (const LeafParams leaf = Named("K2SN-MSS_H10").top().leaf; has(leaf)) {
    Register("swifft/" + offer.name, 21, [&, leaf](benchmark::State& state) {
      MeasureAgainst(state, "cycles", &Cycles, "cycles_each", BareChains(backend, leaf));
    });
  }
}

void RegisterAll(const std::vector<BackendOffer>& offers) {
  for (const char* name : kSideBySide) {
    if (FindParameterSet(name).ok()) RegisterRow(name, [name] { return SchemeWork(Named(name)); });
  }
  RegisterRow("tallest_hss", &SchemeWork::TallestHss);
  for (const auto& [log_trials, messages] : {std::pair(0, 4000), {10, 400}, {16, 60}, {20, 30}}) {
    RegisterSteps(kWotsBr, 1 << log_trials, messages);
  }
  for (const int sum : {480, 560, 620, 640}) {
    RegisterSteps(absl::StrCat("XMSS-C", sum, "-SHA2_10_256"), 1, 60);
  }
  for (const char* name :
       {"GMSS-SHA2_H10W4,H10W8", "GMSS-SHA2_H10W8,H10W4", "GMSS-SHA2_H10W9,H10W9,H10W9,H10W3"}) {
    RegisterCostliest(name);
  }
  for (const BackendOffer& offer : offers) {
    if (offer.backend.ok()) RegisterOnBackend(offer);
  }
  if (FindParameterSet(kHaraka).ok()) RegisterPair(kHaraka, "SLH-DSA-SHA2-128s", 11);
  RegisterPair("K2SN-MSS_H16", "XMSS-SHA2_16_512", 1);
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  benchmark::AddCustomContext("cpu", keygrove::CpuModelName());
  const std::vector<keygrove::BackendOffer> offers = keygrove::OfferCpuBackends();
  keygrove::RegisterAll(offers);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
