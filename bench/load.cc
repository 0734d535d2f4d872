// A server under load, over mutual TLS on loopback. docs/reference/performance.md explains the
// cases.
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/crypto/sha256.h"
#include "base/stage_time.h"
#include "bench/measure.h"
#include "client/remote/deliver.h"
#include "client/remote/signing_client.h"
#include "engine/benchmark.h"
#include "fleet/station/station.h"
#include "kernels/cpu/hasher.h"
#include "schemes/signing.h"
#include "service/authority/setup.h"
#include "service/server.h"
#include "service/stations/registry.h"

namespace {
std::atomic<uint64_t> syncs = 0;
}  // namespace

// These take the place of the C library's, also for SQLite.
extern "C" int fsync(int fd) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  ++syncs;
  return static_cast<int>(syscall(SYS_fsync, fd));
}

extern "C" int fdatasync(int fd) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  ++syncs;
  return static_cast<int>(syscall(SYS_fdatasync, fd));
}

namespace keygrove {
namespace {

namespace fs = std::filesystem;

constexpr int kClients = 64;
constexpr char kHeldName[] = "release";
constexpr char kFleetName[] = "line";
constexpr char kDeviceParams[] = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4";

double ResidentMebibytes() {
  double size = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize() / (1 << 20);
}

// Rows of a real one's size, among which the new ids fall at random places.
void FillRegistry(const StateFolder& state, uint64_t devices) {
  OrDie(Folder::Create(state.audit()));
  OrDie(Registry::Open(state, 0));
  CHECK_OK(OrDie(Database::Open(state.fleets()))
               .Run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
                    "INSERT INTO keys SELECT ?, CAST(lower(hex(randomblob(8))) AS BLOB), 0, "
                    "zeroblob(210), zeroblob(64), zeroblob(64) FROM n ORDER BY 2",
                    {devices, kFleetName}));
}

class Testbed {
 public:
  explicit Testbed(uint64_t devices = 1) {
    const ConfigFolder config = {scratch_ / "config"};
    CHECK_OK(InitConfig(config, {}));
    CHECK_OK(AddCaller(config, {"caller", identity_}));
    CHECK_OK(AddCaller(
        config,
        {"signer",
         signer_,
         {.keeper = true, .sign = {{kHeldName, {}}}, .station = {{kFleetName, UINT64_MAX}}}}));
    CHECK_OK(AddFleet(config, kFleetName, {kDeviceParams, "", ""}, ""));
    FillRegistry({config.default_state()}, devices);
    ServerOptions options;
    options.config = config;
    options.listen = {"127.0.0.1:0"};
    server_ = OrDie(Server::Start(std::move(options)));
  }
  ~Testbed() {
    server_.reset();
    fs::remove_all(scratch_);
  }

  std::unique_ptr<Client> Connect() const {
    return OrDie(Client::Connect(server_->addresses().front(), identity_));
  }

  std::unique_ptr<SigningClient> ConnectToSign() const {
    return OrDie(SigningClient::Connect(server_->addresses().front(), signer_));
  }

  std::unique_ptr<FleetClient> ConnectToTake() const {
    return OrDie(FleetClient::Connect({server_->addresses().front(), signer_, kFleetName}));
  }

  // As `keygrove gen` does it, to durable files.
  double Get(Client& client, bool remote, const std::string& params, uint64_t count) {
    Delivery delivery;
    delivery.spec.set_params(params);
    delivery.spec.set_count(count);
    delivery.folder = scratch_ / absl::StrCat(folders_++);
    uint64_t stored = 0;
    CHECK_OK(remote ? DeliverOnce(client, delivery, stored)
                    : GenerateInto(client, delivery, stored));
    return static_cast<double>(stored);
  }

 private:
  const fs::path scratch_ =
      fs::temp_directory_path() / absl::StrCat("keygrove-bench-", getpid(), "-", absl::Hex(this));
  const IdentityFolder identity_ = {scratch_ / "identity"};
  const IdentityFolder signer_ = {scratch_ / "signer"};
  std::unique_ptr<Server> server_;
  std::atomic<int> folders_ = 0;
};

// The clients share this process and its cores with the server.
void ManyClients(benchmark::State& state, const std::string& params) {
  constexpr uint64_t kKeysEach = 4;
  Testbed testbed;
  const auto embedded = OrDie(Client::Embedded({}));
  std::vector<std::unique_ptr<Client>> clients(kClients);
  std::ranges::generate(clients, [&] { return testbed.Connect(); });
  std::vector<double> memory;
  const Workload all_at_once = [&] {
    {
      std::vector<std::jthread> threads(kClients);
      for (int i = 0; i < kClients; ++i) {
        threads[i] = std::jthread([&, i] { testbed.Get(*clients[i], true, params, kKeysEach); });
      }
    }
    memory.push_back(ResidentMebibytes());
    return kClients * kKeysEach;
  };
  MeasureAgainst(state, "keys", all_at_once, "x_embedded",
                 [&] { return testbed.Get(*embedded, false, params, kClients * kKeysEach / 2); });
  state.counters["first_turn_MiB"] = memory.front();
  state.counters["last_turn_MiB"] = memory.back();
}

void SmallBesideTall(benchmark::State& state) {
  Testbed testbed;
  v1::KeySpec tall;
  tall.set_params("XMSS-SHA2_20_256");
  tall.add_recipients()->set_public_key(
      AsText(OrDie(KeyPair::Generate(KeyUse::kRecipient)).public_half().der()));
  const auto other = testbed.Connect();
  OrDie(other->Submit(tall, "tall"));
  double slowest = 0;
  for ([[maybe_unused]] auto turn : state) {
    const absl::Time start = absl::Now();
    testbed.Get(*testbed.Connect(), true, "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W8", 1);
    const double seconds = absl::ToDoubleSeconds(absl::Now() - start);
    state.SetIterationTime(seconds);
    slowest = std::max(slowest, seconds);
  }
  state.counters["slowest_ms"] = slowest * 1e3;
  if (OrDie(other->Submit(tall, "tall")).state() != v1::Operation::STATE_RUNNING) {
    state.SkipWithMessage("the tall key was finished too soon");
  }
}

struct Turn {
  double cpu_seconds = 0;  // These two are for one call.
  double syncs = 0;
  double calls_per_second = 0;
  double slow_seconds = 0;  // The 99th percentile.
};

Turn TimeCalls(const auto& callers, const auto& call) {
  constexpr size_t kCallsEach = 125;
  std::vector<double> seconds(callers.size() * kCallsEach);
  const uint64_t syncs_before = syncs;
  const double cpu_before = SecondsOn(CLOCK_PROCESS_CPUTIME_ID);
  const double start = SecondsOn(CLOCK_MONOTONIC);
  {
    std::vector<std::jthread> threads(callers.size());
    for (size_t caller = 0; caller < callers.size(); ++caller) {
      threads[caller] = std::jthread([&, caller] {
        for (size_t i = 0; i < kCallsEach; ++i) {
          const double begun = SecondsOn(CLOCK_MONOTONIC);
          call(*callers[caller]);
          seconds[caller * kCallsEach + i] = SecondsOn(CLOCK_MONOTONIC) - begun;
        }
      });
    }
  }
  const auto calls = static_cast<double>(seconds.size());
  std::ranges::sort(seconds);
  return {(SecondsOn(CLOCK_PROCESS_CPUTIME_ID) - cpu_before) / calls,
          static_cast<double>(syncs - syncs_before) / calls,
          calls / (SecondsOn(CLOCK_MONOTONIC) - start), seconds[seconds.size() * 99 / 100]};
}

// Against calls that only pass the gate, and signatures in memory. The callers' time counts too.
void HeldSignatures(benchmark::State& state, size_t count) {
  Testbed testbed;
  std::vector<std::unique_ptr<SigningClient>> callers(count);
  std::ranges::generate(callers, [&] { return testbed.ConnectToSign(); });
  v1::MakeKeyRequest request;
  request.set_name(kHeldName);
  request.mutable_spec()->set_params("LMS_SHA256_M32_H15/LMOTS_SHA256_N32_W4");
  OrDie(callers.front()->MakeKey(request));
  Engine engine({});
  PrivateKey twin = OneKey(engine, OrDie(FindParameterSet(request.spec().params())));
  const Bytes message(48);
  std::atomic<uint64_t> requests = 0;
  std::map<std::string, std::vector<double>> figures;
  for ([[maybe_unused]] auto turn : state) {
    const Turn empty = TimeCalls(callers, [](SigningClient& caller) { OrDie(caller.GetIntake()); });
    const Turn held = TimeCalls(callers, [&](SigningClient& caller) {
      v1::SignHeader header;
      header.set_key(kHeldName);
      header.set_request_id(Sha256Hex(BigEndian(++requests, 8)));
      OrDie(caller.Sign(header, MessageIn(message)));
    });
    constexpr int kInMemory = 1000;
    const double start = SecondsOn(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < kInMemory; ++i) OrDie(Sign(FastHasher(), twin, MessageIn(message)));
    const double bare = (SecondsOn(CLOCK_THREAD_CPUTIME_ID) - start) / kInMemory;
    for (const auto& [name, value] : std::map<std::string, double>{
             {"signatures/s", held.calls_per_second},
             {"p99_ms", 1e3 * held.slow_seconds},
             {"syncs_each", held.syncs},
             {"cpu_us", 1e6 * held.cpu_seconds},
             {"empty_us", 1e6 * empty.cpu_seconds},
             {"bare_us", 1e6 * bare},
             {"x_empty_and_bare", held.cpu_seconds / (empty.cpu_seconds + bare)}}) {
      figures[name].push_back(value);
    }
    state.SetIterationTime(1 / held.calls_per_second);
  }
  for (const auto& [name, values] : figures) state.counters[name] = Figure::Of(values).median;
}

// With a million devices on record, against a thousand, and against making the keys in memory.
void Takes(benchmark::State& state) {
  std::atomic<uint64_t> boards = 0;
  const auto take = [&](FleetClient& station) {
    OrDie(TakeIntoMemory(station, Sha256Hex(BigEndian(++boards, 8)).substr(0, 16)));
  };
  const auto stations_of = [](const Testbed& testbed) {
    std::vector<std::unique_ptr<FleetClient>> stations(8);
    std::ranges::generate(stations, [&] { return testbed.ConnectToTake(); });
    return stations;
  };
  const Testbed small(1000);
  const Testbed large(1'000'000);
  const auto at_small = stations_of(small);
  const auto at_large = stations_of(large);
  Engine engine({});
  const ParameterSet params = OrDie(FindParameterSet(kDeviceParams));
  std::map<std::string, std::vector<double>> figures;
  std::vector<double> memory;
  for ([[maybe_unused]] auto turn : state) {
    const Turn bare =
        TimeCalls(at_small, [&](FleetClient& /*station*/) { OneKey(engine, params); });
    const Turn few = TimeCalls(at_small, take);
    const Turn many = TimeCalls(at_large, take);
    for (const auto& [name, value] : std::map<std::string, double>{
             {"takes/s", many.calls_per_second},
             {"p99_ms", 1e3 * many.slow_seconds},
             {"syncs_each", many.syncs},
             {"key_ms", 1e3 * bare.cpu_seconds},
             {"added_ms", 1e3 * (many.cpu_seconds - bare.cpu_seconds)},
             {"x_cpu_of_1000", many.cpu_seconds / few.cpu_seconds},
             {"x_time_of_1000", few.calls_per_second / many.calls_per_second}}) {
      figures[name].push_back(value);
    }
    memory.push_back(ResidentMebibytes());
    state.SetIterationTime(1 / many.calls_per_second);
  }
  for (const auto& [name, values] : figures) state.counters[name] = Figure::Of(values).median;
  state.counters["first_turn_MiB"] = memory.front();
  state.counters["last_turn_MiB"] = memory.back();
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const char* params : {"XMSS-SHA2_10_256", "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8"}) {
    keygrove::Register(absl::StrCat("64_clients/", params), 5,
                       [params](benchmark::State& state) { keygrove::ManyClients(state, params); });
  }
  keygrove::Register("h5_beside_h20", 30, &keygrove::SmallBesideTall);
  for (const size_t callers : {1, 16}) {
    keygrove::Register(absl::StrCat("held_key/", callers), 7, [callers](benchmark::State& state) {
      keygrove::HeldSignatures(state, callers);
    });
  }
  keygrove::Register("take", 5, &keygrove::Takes);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
