// One order in progress: which jobs go to which device, and what becomes of their results.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <ranges>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/order.h"
#include "engine/pass.h"
#include "engine/route.h"

namespace keygrove {

// Has no threads and no lock: the engine calls it under its own. A worker is named by its card,
// or by nullptr for a CPU thread.
class OrderState {
 public:
  OrderState(std::unique_ptr<const Work> work, Route route);

  const Route& route() const { return route_; }
  bool ended() const { return !status_.ok() || keys_ready_ == order_.count; }
  uint64_t keys_ready() const { return keys_ready_; }
  bool has_batches_out() const { return !in_flight_.empty(); }

  // For the engine to wake those who wait for this order, and no others.
  std::condition_variable& keys_changed() { return keys_changed_; }

  // Null if there is nothing for this worker.
  std::shared_ptr<Batch> TakeBatch(const Device* card);
  void FinishBatch(const std::shared_ptr<Batch>& batch,
                   const absl::StatusOr<std::vector<SubtreeResult>>& results);

  // For CPU threads. Null if no key is waiting for its check.
  std::shared_ptr<const Pass> TakeCheck();
  // Needs no lock. If the key is wrong, retires the cards that are to blame.
  absl::StatusOr<Product> RunCheck(const Pass& pass) const;
  void FinishCheck(const Pass& pass, absl::StatusOr<Product> key);

  // Moves work away from retired devices, and ends an order that has none left or is past its
  // deadline.
  void Review();
  void Cancel();
  // Keys that are ready stay.
  void End(const absl::Status& reason);

  Progress progress() const;
  std::vector<std::shared_ptr<const Product>> ReadyKeys(uint64_t first, size_t most) const;
  void Release(uint64_t count);

 private:
  using Queue = std::list<std::shared_ptr<Pass>>;

  StationSet StationsOf(const Device* card) const;
  bool IsRaced(const Batch& batch) const;
  std::shared_ptr<Batch> FillBatch(StationSet mine);
  // Both count work as WorkLayout does.
  double UntakenWork(const Pass& pass) const;
  double BatchBudget(const Station& station) const;
  uint64_t RoomIn(const Batch& batch, double budget) const;
  Queue::iterator EndOfGroup(Queue::iterator first, size_t station);
  void TakeJobs(std::ranges::subrange<Queue::iterator> group, double budget, Batch& batch) const;
  Queue::iterator OpenKeys(size_t station);
  bool OpenKey();
  void Reoffer(Batch& batch, StationSet avoid);
  bool ReofferSlowBatches(StationSet mine);
  void PassIsDone(const std::shared_ptr<Pass>& pass);
  std::string BackendNames(StationSet set) const;

  const std::unique_ptr<const Work> work_;
  const Order& order_;
  const WorkLayout& layout_;
  const Route route_;
  const uint64_t window_;
  const Clock::time_point started_ = Clock::now();

  std::condition_variable keys_changed_;
  absl::Status status_;
  StationSet healthy_;
  int busy_cpu_threads_ = 0;
  double work_done_ = 0;

  uint64_t keys_opened_ = 0;
  uint64_t keys_ready_ = 0;  // All keys below this index have passed their check.
  uint64_t keys_released_ = 0;

  Queue open_;  // Passes with leaves to hand out, most urgent first.
  std::vector<std::shared_ptr<Batch>> in_flight_;
  std::deque<std::shared_ptr<const Pass>> unchecked_;
  std::map<uint64_t, std::shared_ptr<const Product>> keys_;
};

}  // namespace keygrove
