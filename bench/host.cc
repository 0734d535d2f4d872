// The host's work for each key, with a stand-in for the card. Files go under TMPDIR.
// docs/reference/performance.md explains the cases.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/stage_time.h"
#include "bench/cards/remembering_card.h"
#include "bench/cards/stand_in_card.h"
#include "bench/measure.h"
#include "client/remote/deliver.h"
#include "engine/benchmark.h"
#include "engine/plans/signature_plan.h"
#include "fleet/provision/provision.h"
#include "service/authority/setup.h"
#include "service/server.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

std::string LmsW4(int height) {
  return absl::StrCat("LMS_SHA256_M32_H", height, "/LMOTS_SHA256_N32_W4");
}

class Scratch {
 public:
  Scratch() { fs::create_directory(path_); }
  ~Scratch() { fs::remove_all(path_); }

  fs::path operator/(std::string_view name) const { return path_ / name; }

 private:
  const fs::path path_ = fs::temp_directory_path() / absl::StrCat("keygrove-bench-", getpid());
};

void Generate(Client& client, const std::string& params, uint64_t count, const std::string& backend,
              const fs::path& folder, decltype(&GenerateInto) deliver = &GenerateInto) {
  Delivery delivery;
  delivery.spec.set_params(params);
  delivery.spec.set_count(count);
  delivery.spec.set_backend(backend);
  delivery.folder = folder;
  uint64_t stored = 0;
  CHECK_OK(deliver(client, delivery, stored));
  CHECK_EQ(stored, count);
}

// Reports medians over the turns. Each stage's figure is microseconds of CPU time for one key. The
// stand-in's own time is no part of any total.
void Profile(benchmark::State& state, const Scratch& scratch, uint64_t keys,
             const std::function<void(const fs::path& out)>& make) {
  StartTimingStages();
  std::map<std::string, std::vector<double>> figures;
  const double to_micros = 1e6 / static_cast<double>(keys);
  for ([[maybe_unused]] auto turn : state) {
    const auto before = StageSeconds();
    const double cpu_before = SecondsOn(CLOCK_PROCESS_CPUTIME_ID);
    const double start = SecondsOn(CLOCK_MONOTONIC);
    make(scratch / "out");
    const double seconds = SecondsOn(CLOCK_MONOTONIC) - start;
    double cpu = SecondsOn(CLOCK_PROCESS_CPUTIME_ID) - cpu_before;
    auto stages = StageSeconds();
    std::ranges::transform(stages, before, stages.begin(), std::minus());
    fs::remove_all(scratch / "out");

    cpu -= std::exchange(stages[static_cast<size_t>(Stage::kKernels)], 0);
    const double serial = cpu - std::accumulate(stages.begin(), stages.end(), 0.0);
    for (size_t i = 0; i < stages.size(); ++i) {
      if (stages.at(i) > 0) {
        figures[absl::StrCat("us_", kStageNames.at(i))].push_back(stages.at(i) * to_micros);
      }
    }
    figures["us_host"].push_back(cpu * to_micros);
    figures["us_serial"].push_back(serial * to_micros);
    figures["serial_%"].push_back(100 * serial / cpu);
    // Linux locks a folder while it adds a name, so part of that stage cannot overlap either.
    figures["with_name_%"].push_back(100 * (serial + stages[static_cast<size_t>(Stage::kName)]) /
                                     cpu);
    figures["cores"].push_back(cpu / seconds);
    figures["keys/s"].push_back(static_cast<double>(keys) / seconds);
    state.SetIterationTime(seconds);
  }
  for (const auto& [name, values] : figures) state.counters[name] = Figure::Of(values).median;
}

void LocalGen(benchmark::State& state, const std::string& params, uint64_t count) {
  const Scratch scratch;
  const StandInCard card(OrDie(FindParameterSet(params)));
  const auto client = OrDie(Client::Embedded({.sources = card.Sources()}));
  Generate(*client, params, 1, "cuda", scratch / "self-test");
  Profile(state, scratch, count,
          [&](const fs::path& out) { Generate(*client, params, count, "cuda", out); });
}

void KeysInMemory(benchmark::State& state, const std::string& name, uint64_t count) {
  const ParameterSet params = OrDie(FindParameterSet(name));
  const StandInCard card(params);
  Engine engine({.sources = card.Sources()});
  WholeKeys(engine, params, "cuda", 1)();
  Profile(state, Scratch(), count,
          [&](const fs::path& /*out*/) { WholeKeys(engine, params, "cuda", count)(); });
}

void Signatures(benchmark::State& state, const std::string& name, uint64_t count) {
  Engine engine({.sources = WithRememberingCard()});
  const PrivateKey key = OneKey(engine, OrDie(FindParameterSet(name)));
  const std::vector<MessageDigest> digests(count, SomeDigests(key, 1).front());
  const auto sign = [&](const fs::path& /*out*/) {
    OrDie(SignOnEngine(engine, key, digests,
                       {.backend = "cuda", .verification = Verification::kSample}));
  };
  sign({});
  Profile(state, Scratch(), count, sign);
}

// Over mutual TLS. The server shares this process, so its time counts.
void RemoteGen(benchmark::State& state, const std::string& params, uint64_t count) {
  const Scratch scratch;
  const StandInCard card(OrDie(FindParameterSet(params)));
  const IdentityFolder identity = {scratch / "identity"};
  ServerOptions options;
  options.engine.sources = card.Sources();
  options.config = {scratch / "config"};
  options.listen = {"127.0.0.1:0"};
  CHECK_OK(InitConfig(options.config, {}));
  CHECK_OK(AddCaller(options.config, {"caller", identity}));
  const auto server = OrDie(Server::Start(std::move(options)));
  const auto client = OrDie(Client::Connect(server->addresses().front(), identity));
  Generate(*client, params, 1, "cuda", scratch / "self-test", &DeliverOnce);
  Profile(state, scratch, count, [&](const fs::path& out) {
    Generate(*client, params, count, "cuda", out, &DeliverOnce);
  });
}

void SealedSignedFleet(benchmark::State& state, const std::string& params, uint64_t count) {
  const Scratch scratch;
  const StandInCard card(OrDie(FindParameterSet(params)));
  ProvisionOptions options;
  options.list.path = scratch / "devices.csv";
  options.list.params = params;
  options.list.recipient = OrDie(KeyPair::Generate(KeyUse::kRecipient)).public_half();
  options.trust.issuer = OrDie(KeyPair::Generate(KeyUse::kIssuer));
  options.base.set_backend("cuda");
  std::ofstream list(options.list.path);
  list << "device_id\n";
  for (uint64_t device = 0; device < count; ++device) list << "device-" << device << "\n";
  list.close();
  const auto client = OrDie(Client::Embedded({.sources = card.Sources()}, options.trust.issuer));
  Generate(*client, params, 1, "cuda", scratch / "self-test");
  Profile(state, scratch, count, [&](const fs::path& out) {
    options.folder = out;
    ProvisionSummary summary;
    CHECK_OK(Provision(client.get(), options, summary));
    CHECK_EQ(summary.made, count);
  });
}

// On the real kernels: the CPU time of many small keys, over that of as many leaves in tall ones.
void SmallOverTall(benchmark::State& state) {
  const Scratch scratch;
  const auto client = OrDie(Client::Embedded({}));
  const auto cpu_seconds = [&](int height, uint64_t count) {
    const double start = SecondsOn(CLOCK_PROCESS_CPUTIME_ID);
    Generate(*client, LmsW4(height), count, "cpu", scratch / "out");
    const double seconds = SecondsOn(CLOCK_PROCESS_CPUTIME_ID) - start;
    fs::remove_all(scratch / "out");
    return seconds;
  };
  cpu_seconds(5, 1);
  std::vector<double> ratios;
  double before = cpu_seconds(15, 4);
  for ([[maybe_unused]] auto turn : state) {
    const double small = cpu_seconds(5, 4096);
    const double after = cpu_seconds(15, 4);
    ratios.push_back(2 * small / (before + after));
    before = after;
    state.SetIterationTime(small);
  }
  state.counters["x_tall"] = Figure::Of(ratios).median;
}

void RegisterAll() {
  constexpr int kTurns = 5;
  Register("h5_over_h15", kTurns, &SmallOverTall);
  Register("gen", kTurns, [](benchmark::State& state) { LocalGen(state, LmsW4(10), 20'000); });
  Register("gen_server", kTurns,
           [](benchmark::State& state) { RemoteGen(state, LmsW4(10), 10'000); });
  Register("provision", kTurns,
           [](benchmark::State& state) { SealedSignedFleet(state, LmsW4(10), 5'000); });
  const auto in_memory = [](const std::string& params, uint64_t count) {
    Register("in_memory/" + params, kTurns,
             [=](benchmark::State& state) { KeysInMemory(state, params, count); });
  };
  in_memory(LmsW4(5), 100'000);
  in_memory(LmsW4(10), 20'000);
  in_memory("XMSS-SHA2_10_256", 5'000);
  Register("signatures", kTurns,
           [](benchmark::State& state) { Signatures(state, "SLH-DSA-SHA2-128f", 8'000); });
  for (const std::string& params : {LmsW4(20), LmsW4(25), std::string("XMSS-SHA2_20_256")}) {
    Register("tall/" + params, kTurns,
             [params](benchmark::State& state) { LocalGen(state, params, 1); });
  }
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  keygrove::RegisterAll();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
