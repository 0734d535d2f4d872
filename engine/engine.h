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

inline constexpr int kMaxThreads = 1024;

struct EngineOptions {
  int threads = 0;  // Zero follows the affinity mask and the cgroup quota.
  DeviceSources sources = DeviceSources::ThisMachine();
  Device::FaultLog fault_log = nullptr;
  Team team = &PlainTeam;  // Supplies the CPU's threads.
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
  // These two need the lock.
  bool StartWorkers(Device& card);
  void LetCardsJoin(OrderState& order);

  const int threads_;
  DevicePool devices_;

  std::mutex mutex_;
  const std::unique_ptr<Dormitory> idle_;
  std::list<std::shared_ptr<OrderState>> orders_;  // Served in turn.
  bool stopping_ = false;

  std::unique_ptr<PlainThread> cpu_team_;              // Its first thread, if one could be started.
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
