// The CPU's benchmarks. docs/reference/performance.md explains them.
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/cpu_limit.h"
#include "bench/instructions.h"
#include "bench/measure.h"
#include "engine/devices/self_test.h"
#include "engine/instruction_ceiling.h"
#include "kernels/cpu/backend.h"

namespace keygrove {
namespace {

// One set for each family of kernels, and LMS at each W.
constexpr const char* kSets[] = {
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W2",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W1",
    "LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W4",
    "LMS_SHAKE_M32_H10/LMOTS_SHAKE_N32_W4",
    "LMS_SHAKE_M24_H10/LMOTS_SHAKE_N24_W1",
    "XMSS-SHA2_10_256",
    "XMSS-SHA2_10_192",
    "XMSS-SHA2_10_512",
    "XMSS-SHAKE_10_256",
    "XMSS-SHAKE_10_512",
    "XMSS-SHAKE256_10_256",
    "XMSS-SHAKE256_10_192",
    "SLH-DSA-SHA2-128s",
    "SLH-DSA-SHA2-256s",
};

// Subtrees of 256 leaves, with no engine around them.
Workload Kernel(Backend& backend, const LeafParams& params, int subtrees) {
  return [&backend, params, subtrees] {
    TreeInput input;
    FillTreeInput(SelfTestTree(params), input);
    for (int i = 0; i < subtrees; ++i) OrDie(backend.Compute(params, {{&input, {8, 0}, {}}}));
    return 256.0 * subtrees * OtsRulesFor(params).CompressionsPerLeaf(params);
  };
}

Workload Plain(const LeafParams& params) {
  return [params] {
    PlainSubtree(SelfTestTree(params), {6, 0});
    return 64.0 * OtsRulesFor(params).CompressionsPerLeaf(params);
  };
}

void RegisterAll(const BackendOffer& offer, const ParameterSet& params) {
  Backend& backend = **offer.backend;
  const LeafParams leaf = params.top().leaf;
  if (OrDie(backend.ShapeFor(leaf)).lanes == 0) return;
  const auto name = [&](std::string_view kind) {
    return absl::StrCat(kind, "/", offer.name, "/", params.name);
  };
  const auto whole_keys = [&, params](const std::string& ratio_name, const Workload& baseline) {
    return [=, &offer](benchmark::State& state) {
      Engine engine({.threads = 1});
      MeasureAgainst(state, "compressions", WholeKeys(engine, params, offer.name, 1), ratio_name,
                     baseline);
    };
  };
  Register(name("kernel"), 11, [&backend, leaf](benchmark::State& state) {
    MeasureAgainst(state, "compressions", Kernel(backend, leaf, 1), "x_openssl",
                   OpenSslLongBuffer(leaf.hash));
  });
  Register(name("key"), 11, whole_keys("x_openssl", OpenSslLongBuffer(leaf.hash)));
  Register(name("key_vs_chains"), 11, whole_keys("of_chain_loop", BareChains(backend, leaf)));
  if (offer.name == "sha-ni") {
    Register(name("key_vs_rounds"), 11, whole_keys("of_rounds_alone", ShaRoundsAlone()));
    Register(name("key_vs_instructions"), 11, whole_keys("of_instructions", ShaInstructions()));
  }
  if ((offer.name == "avx512" || offer.name == "avx512-x2") &&
      params.name.starts_with("LMS_SHA256_M32")) {
    Register(name("key_vs_instructions"), 21,
             whole_keys("of_instructions", &RunBareVectorOperations));
  }
  if (offer.name == "avx512-x2") {
    Register(name("key_vs_one_vector"), 21, [params](benchmark::State& state) {
      Engine engine({.threads = 1});
      const uint64_t count = params.stateless ? 16 : 1;
      MeasureAgainst(state, "compressions", WholeKeys(engine, params, "avx512-x2", count),
                     "x_avx512", WholeKeys(engine, params, "avx512", count));
    });
  }
  Register(name("auto_vs"), 21, [&offer, params](benchmark::State& state) {
    Engine engine({.threads = 1});
    MeasureAgainst(state, "compressions", WholeKeys(engine, params, "auto", 1), "x_named",
                   WholeKeys(engine, params, offer.name, 1));
  });
  if (OrDie(backend.ShapeFor(leaf)).keys_abreast > 1) {
    Register(name("abreast"), 11, [&offer, params](benchmark::State& state) {
      Engine engine({.threads = 1});
      MeasureAgainst(state, "compressions", WholeKeys(engine, params, offer.name, kKeysAbreast),
                     "x_one_key", WholeKeys(engine, params, offer.name, 1));
    });
    Register(name("four_keys"), 11, [&offer, params, leaf](benchmark::State& state) {
      Engine engine({.threads = 1});
      MeasureAgainst(state, "compressions", WholeKeys(engine, params, offer.name, kKeysAbreast),
                     "x_openssl", OpenSslLongBuffer(leaf.hash));
    });
  }
  if (params.name == "XMSS-SHA2_10_256") {
    Register(name("key_vs_plain"), 11, whole_keys("x_plain", Plain(leaf)));
  }
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  benchmark::AddCustomContext("cpu", keygrove::CpuModelName());
  const std::vector<keygrove::BackendOffer> offers = keygrove::OfferCpuBackends();
  for (const char* set : keygrove::kSets) {
    for (const keygrove::BackendOffer& offer : offers) {
      if (offer.backend.ok())
        keygrove::RegisterAll(offer, keygrove::OrDie(keygrove::FindParameterSet(set)));
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
