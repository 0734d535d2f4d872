// Makes keys and stateless signatures: runs every order's jobs on one pool of CPU threads and on
// the cards.
#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/threads/team.h"
#include "engine/devices/device_pool.h"
#include "engine/order.h"
#include "engine/work.h"

namespace keygrove {

class Dormitory;
class Generation;
class OrderState;
class Worker;

inline constexpr int kMaxThreads = 1024;

struct EngineOptions {
  int threads = 0;  // Zero follows the affinity mask and the cgroup quota.
  DeviceSources sources = DeviceSources::ThisMachine();
  Device::FaultLog fault_log = nullptr;
  Team team = &PlainTeam;  // Supplies the CPU's threads.
  // For an engine that serves one call of a library, on the CPU alone. It starts only the threads
  // that its work pays for, shares its self-tests with every other such engine, and may compute
  // only while Generation::Await runs.
  bool for_one_call = false;

  // The limit is as in ThreadsUpTo.
  static EngineOptions ForOneCall(uint64_t most_threads);
};

struct Estimate {
  absl::Duration duration;  // Without the time to store the keys.
  std::vector<std::string> devices;
  int threads = 0;
};

// Thread-safe. It must outlive its generations.
class Engine {
 public:
  explicit Engine(EngineOptions options);
  ~Engine();

  absl::StatusOr<std::unique_ptr<Generation>> Start(Order order);
  // The same for items of any kind, which take the place of the order's keys.
  absl::StatusOr<std::unique_ptr<Generation>> Start(std::unique_ptr<const Work> work);
  absl::StatusOr<Estimate> EstimateFor(const Order& order, Wait wait = Wait::kForAllCards);

  // The devices that would make the order's keys.
  absl::StatusOr<Route> RouteFor(const Order& order, Wait wait = Wait::kForFewest);

  // Waits for the cards' self-tests, but no longer than `patience`.
  std::vector<const Device*> TestedDevices(
      std::chrono::milliseconds patience = std::chrono::seconds(10)) {
    return devices_.TestAll(patience);
  }

  // Before a stop: from now on no caller waits for a card to wake.
  void StopWaitingForCards() { devices_.StopWaiting(); }

 private:
  friend class Generation;

  // `card` is null for a CPU thread.
  void Serve(Device* card);
  // These need the lock.
  bool Step(Worker& worker, OrderState& order, std::unique_lock<std::mutex>& lock);
  void StartTeam(int threads);
  void StaffForOneCall(Route& route, double leaves);
  bool StartWorkers(Device& card);
  void LetCardsJoin(OrderState& order);

  const int threads_;
  const Team team_;
  const bool is_for_one_call_;
  // Made now, because there will be no memory for it when it is needed.
  const absl::Status no_memory_ = absl::ResourceExhaustedError("there is no memory for the keys");
  DevicePool devices_;

  std::mutex mutex_;
  const std::unique_ptr<Dormitory> idle_;
  std::list<std::shared_ptr<OrderState>> orders_;  // Served in turn.
  bool stopping_ = false;

  std::vector<std::unique_ptr<PlainThread>> cpu_teams_;  // The first thread of each.
  int threads_in_teams_ = 0;
  std::multimap<const Device*, std::thread> workers_;  // The cards'.
};

// One running order. Keys become ready in index order and stay until they are released; work pauses
// while too many are unreleased. Destroying it cancels the order. Thread-safe.
class Generation {
 public:
  Generation(Engine& engine, std::shared_ptr<OrderState> state);
  ~Generation();

  // Returns once key `index` is ready, the order has ended or `timeout` has passed.
  Progress Await(uint64_t index, absl::Duration timeout);
  // The same, but once key `first` is ready it gives up to `most` a moment to join it.
  Progress AwaitSeveral(uint64_t first, uint64_t most, absl::Duration timeout);
  Progress progress() { return Await(0, absl::ZeroDuration()); }

  // The only copy of up to `most` ready items from `first` on. They fill the window until they are
  // released.
  std::vector<std::shared_ptr<Product>> Take(uint64_t first, size_t most);
  // The same where the items are keys.
  std::vector<std::shared_ptr<const GeneratedKey>> TakeKeys(uint64_t first, size_t most);

  // Forgets the ready keys below index `count`.
  void Release(uint64_t count);

  // Stops the work and forgets all keys that are not released.
  void Cancel();

 private:
  absl::Duration WorkIfNoThreadDoes(uint64_t index, absl::Duration timeout);

  Engine& engine_;
  const std::shared_ptr<OrderState> state_;
};

// For an engine inside another program: one thread for each CPU, or `most` if that is fewer and
// not zero.
int ThreadsUpTo(uint64_t most);

// Waits for an order's first key. `report` hears the fraction done about ten times a second, and
// its error ends the wait.
absl::StatusOr<GeneratedKey> TakeFirstKey(
    Generation& generation,
    absl::FunctionRef<absl::Status(double)> report = [](double) { return absl::OkStatus(); });

}  // namespace keygrove
