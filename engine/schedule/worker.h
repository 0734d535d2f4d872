// A worker's steps on one order. Each takes its work under the engine's lock, and does it outside.
#pragma once

#include <condition_variable>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "base/stage_time.h"
#include "engine/schedule/order_state.h"

namespace keygrove {

// Where idle workers sleep. It wakes only as many as an order has work for, since each takes the
// engine's lock. Use it under that lock.
class Dormitory {
 public:
  void WakeFor(const OrderState& order);
  void WakeAll();

  // A watcher looks again soon, for the work of a device that is late.
  void Sleep(const Device* card, bool as_watcher, std::unique_lock<std::mutex>& lock);

 private:
  std::condition_variable cpu_threads_;
  std::condition_variable cards_;
  int cpu_watchers_ = 0;
};

class Worker {
 public:
  // `card` is null for a CPU thread. `lock` is held except during a step.
  Worker(Device* card, std::unique_lock<std::mutex>& lock, Dormitory& others)
      : card_(card), lock_(lock), others_(others) {}

  // Keeps the lock throughout if it returns false.
  bool WorkOnce(OrderState& order);

 private:
  bool CheckEarly(OrderState& order);
  bool CheckKeys(OrderState& order);
  bool OpenKeys(OrderState& order);
  bool ComputeBatch(OrderState& order);
  absl::Status Compute(Batch& batch);

  // A card's few threads have the other cores help them. A CPU's threads are on those already.
  absl::Status InRuns(Stage stage, size_t count,
                      absl::FunctionRef<absl::Status(size_t begin, size_t end)> body) const;

  Device* const card_;
  std::unique_lock<std::mutex>& lock_;
  Dormitory& others_;
  int threads_ = 1;  // That the present order allows InRuns.
};

}  // namespace keygrove
