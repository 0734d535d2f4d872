// The CPU's benchmarks. docs/performance.md explains them.
#include <unistd.h>

#include <filesystem>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/measure.h"
#include "client/client.h"
#include "client/store_keys.h"
#include "engine/cpu_limit.h"
#include "engine/self_test.h"
#include "kernels/cpu_backend.h"
#include "service/server.h"

namespace keygrove {
namespace {

// One set for each family of kernels, and LMS at both ends of W.
constexpr const char* kSets[] = {
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8",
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
};

// Subtrees of 256 leaves, with no engine around them.
Work Kernel(Backend& backend, const LeafParams& params, int subtrees) {
  return [&backend, params, subtrees] {
    TreeInput input;
    FillTreeInput(SelfTestTree(params), input);
    for (int i = 0; i < subtrees; ++i) OrDie(backend.Compute(params, {{&input, {8, 0}, {}}}));
    return 256.0 * subtrees * RulesFor(params.scheme).CompressionsPerLeaf(params);
  };
}

Work Plain(const LeafParams& params) {
  return [params] {
    PlainSubtree(SelfTestTree(params), {6, 0});
    return 64.0 * RulesFor(params.scheme).CompressionsPerLeaf(params);
  };
}

Work OnEveryCpu(const Work& work) {
  return [work] {
    std::vector<std::jthread> others;
    for (int i = 1; i < UsableCpuCount(); ++i) others.emplace_back(work);
    return work() * UsableCpuCount();
  };
}

// From a server, over a socket, to durable files.
void Delivered(benchmark::State& state, const ParameterSet& params, const BackendOffer& offer) {
  constexpr uint64_t kKeys = 100;
  const std::filesystem::path scratch =
      std::filesystem::temp_directory_path() / absl::StrCat("keygrove-bench-", getpid());
  std::filesystem::create_directory(scratch);
  ServerOptions options;
  options.listen = scratch / "socket";
  const auto server = OrDie(Server::Start(options));
  const auto client = OrDie(Client::Connect(*options.listen));
  v1::KeySpec spec;
  spec.set_params(params.name);
  spec.set_backend(offer.name);
  spec.set_count(kKeys);
  uint64_t stored = 0;
  const Work deliver = [&] {
    const uint64_t first = stored;
    const KeyFolder folder = OrDie(KeyFolder::Create(scratch / "keys", first, kKeys));
    CHECK_OK(client->Generate(spec, [&](const v1::GenerateResponse& response) {
      return StoreKeys(folder, first, response.keys(), stored);
    }));
    return static_cast<double>(kKeys * CompressionsPerTree(params.tree));
  };
  MeasureAgainst(state, "compressions", deliver, "x_kernel",
                 OnEveryCpu(Kernel(**offer.backend, params.tree.leaf, 64)));
  std::filesystem::remove_all(scratch);
}

void RegisterAll(const BackendOffer& offer, const ParameterSet& params) {
  Backend& backend = **offer.backend;
  const LeafParams leaf = params.tree.leaf;
  if (OrDie(backend.ShapeFor(leaf)).lanes == 0) return;
  const auto name = [&](std::string_view kind) {
    return absl::StrCat(kind, "/", offer.name, "/", params.name);
  };
  const auto whole_keys = [&, params](const std::string& ratio_name, const Work& baseline) {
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
  if (params.name == "XMSS-SHA2_10_256") {
    Register(name("key_vs_plain"), 11, whole_keys("x_plain", Plain(leaf)));
    Register(name("delivered"), 3,
             [&offer, params](benchmark::State& state) { Delivered(state, params, offer); });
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
