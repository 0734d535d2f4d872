// SLH-DSA's keys and signatures against the bare chain loop. docs/reference/performance.md explains
// them.
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/cpu_limit.h"
#include "bench/measure.h"
#include "engine/plans/signature_plan.h"
#include "kernels/cpu/backend.h"
#include "kernels/cpu/hasher.h"

namespace keygrove {
namespace {

// Computes each tree once. twice.cc measures the second pass.
Workload Signing(Engine& engine, const PrivateKey& key, size_t count, SigningEffort effort,
                 double units_each = 1) {
  effort.verification = Verification::kSample;
  return [=, &engine, &key] {
    OrDie(SignOnEngine(engine, key, SomeDigests(key, count), effort));
    return units_each * static_cast<double>(count);
  };
}

Workload Verifying(const PrivateKey& key, const std::vector<Bytes>& signatures, size_t at_once) {
  return [&, at_once] {
    for (size_t first = 0; first < signatures.size(); first += at_once) {
      std::vector<StatelessSignature> group(at_once);
      for (size_t i = 0; i < at_once; ++i) {
        group[i] = OrDie(ReadStateless(key.public_key, signatures[first + i], MessageIn({})));
      }
      CHECK_OK(VerifyStateless(FastHasher(), key.public_key, group).back());
    }
    return static_cast<double>(signatures.size());
  };
}

void RegisterOnBackend(const BackendOffer& offer, const ParameterSet& params) {
  Backend& backend = **offer.backend;
  if (OrDie(backend.ShapeFor(params.top().leaf)).lanes == 0) return;
  const Workload chains = BareChains(backend, params.top().leaf);
  const std::string suffix = absl::StrCat("/", offer.name, "/", params.name);
  const int turns = params.is_draft ? 3 : 11;
  Register("key" + suffix, turns, [=, &offer](benchmark::State& state) {
    Engine engine({.threads = 1});
    MeasureAgainst(state, "compressions",
                   WholeKeys(engine, params, offer.name, params.is_draft ? 1 : 8), "of_chain_loop",
                   chains);
  });
  if (params.is_draft) return;
  Register("batch" + suffix, turns, [=, &offer](benchmark::State& state) {
    Engine engine({.threads = 1});
    const PrivateKey key = OneKey(engine, params);
    MeasureAgainst(state, "compressions",
                   Signing(engine, key, 8, {offer.name}, CompressionsPerSignature(params)),
                   "of_chain_loop", chains);
  });
}

void RegisterSet(const ParameterSet& params) {
  if (params.is_draft) {
    Register("signature_vs_key/" + params.name, 1, [=](benchmark::State& state) {
      Engine engine({});
      const PrivateKey key = OneKey(engine, params);
      MeasureAgainst(state, "signatures", Signing(engine, key, 1, {}), "x_keys", [&] {
        OneKey(engine, params);
        return 1.0;
      });
    });
    return;
  }
  Register("two_cores/" + params.name, 41, [=](benchmark::State& state) {
    Engine engine({.threads = 2});
    const PrivateKey key = OneKey(engine, params);
    MeasureAgainst(state, "signatures", Signing(engine, key, 1, {.threads = 2}), "x_one_core",
                   Signing(engine, key, 1, {.threads = 1}));
  });
  Register("verify_in_lanes/" + params.name, 11, [=](benchmark::State& state) {
    Engine engine({});
    const PrivateKey key = OneKey(engine, params);
    const std::vector<Bytes> signatures = OrDie(SignOnEngine(engine, key, SomeDigests(key, 64)));
    MeasureAgainst(state, "signatures", Verifying(key, signatures, 64), "x_one_by_one",
                   Verifying(key, signatures, 1));
  });
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  benchmark::AddCustomContext("cpu", keygrove::CpuModelName());
  const std::vector<keygrove::BackendOffer> offers = keygrove::OfferCpuBackends();
  for (const char* name : {"SLH-DSA-SHA2-128s", "SLH-DSA-SHA2-128f", "SLH-DSA-SHA2-256s",
                           "SLH-DSA-SHAKE-128s", "SLH-DSA-SHA2-128-24"}) {
    const keygrove::ParameterSet params = keygrove::OrDie(keygrove::FindParameterSet(name));
    for (const keygrove::BackendOffer& offer : offers) {
      if (offer.backend.ok()) keygrove::RegisterOnBackend(offer, params);
    }
    keygrove::RegisterSet(params);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
