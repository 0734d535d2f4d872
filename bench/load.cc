// A server under load, over mutual TLS on loopback. docs/reference/performance.md explains the
// cases.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "bench/measure.h"
#include "client/remote/deliver.h"
#include "service/authority/setup.h"
#include "service/server.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

constexpr int kClients = 64;

double ResidentMebibytes() {
  double size = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize() / (1 << 20);
}

class Testbed {
 public:
  Testbed() {
    const ConfigFolder config = {scratch_ / "config"};
    CHECK_OK(InitConfig(config, {}));
    CHECK_OK(AddCaller(config, "caller", identity_));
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
  const fs::path scratch_ = fs::temp_directory_path() / absl::StrCat("keygrove-bench-", getpid());
  const IdentityFolder identity_ = {scratch_ / "identity"};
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

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const char* params : {"XMSS-SHA2_10_256", "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8"}) {
    keygrove::Register(absl::StrCat("64_clients/", params), 5,
                       [params](benchmark::State& state) { keygrove::ManyClients(state, params); });
  }
  keygrove::Register("h5_beside_h20", 30, &keygrove::SmallBesideTall);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
