// A worker's steps on one order. Each takes its work under the engine's lock, and does it outside.
#pragma once

#include <condition_variable>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "base/stage_time.h"
#include "engine/order_state.h"

namespace keygrove {

class Worker {
 public:
  // `card` is null for a CPU thread. `lock` is held except during a step.
  Worker(Device* card, std::unique_lock<std::mutex>& lock, std::condition_variable& work_may_exist)
      : card_(card), lock_(lock), work_may_exist_(work_may_exist) {}

  // Keeps the lock throughout if it returns false.
  bool WorkOnce(OrderState& order);

 private:
  bool CheckKeys(OrderState& order);
  bool OpenKeys(OrderState& order);
  bool ComputeBatch(OrderState& order);
  absl::Status Compute(Device& device, Batch& batch);

  // A card's few threads have the other cores help them. A CPU's threads are on those already.
  absl::Status ForEach(Stage stage, size_t count,
                       absl::FunctionRef<absl::Status(size_t)> body) const;

  Device* const card_;
  std::unique_lock<std::mutex>& lock_;
  std::condition_variable& work_may_exist_;
  int threads_ = 1;  // That the present order allows ForEach.
};

}  // namespace keygrove
