// One order in progress: which jobs go to which device, and what becomes of their results.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/devices/route.h"
#include "engine/order.h"
#include "engine/schedule/pass.h"

namespace keygrove {

// Has no threads and no lock: the engine calls it under its own. All that costs time for each key
// happens outside that lock, between a call that starts with Take and one that starts with Finish.
// A worker is named by its card, or by nullptr for a CPU thread.
class OrderState {
 public:
  OrderState(std::unique_ptr<const Work> work, Route route);

  const WorkLayout& layout() const { return layout_; }
  const Route& route() const { return *route_; }
  // Makes a card that has woken one of the makers, unless it is on the route.
  void Join(const Station& card);

  bool ended() const { return !status_.ok() || keys_ready_ == order_.count; }
  uint64_t keys_ready() const { return keys_ready_; }

  // Whom it has work for.
  struct Demand {
    size_t cpu_threads = 0;
    bool cards = false;
  };
  Demand demand() const;
  // Whether time alone can give it work for an idle device: that of another, which is late.
  bool needs_watching() const { return !in_flight_.empty() || HasUntakenLeaves(); }

  // For the engine to wake those who wait for this order, and no others. Each enters the index of
  // the key that it waits for.
  std::condition_variable& keys_changed() { return keys_changed_; }
  std::multiset<uint64_t>& awaited() { return awaited_; }
  bool has_news() const {
    return ended() || (!awaited_.empty() && *awaited_.begin() < keys_ready_);
  }

  // The keys that this worker needs for its next batch; mostly none, if they are tall.
  Opening TakeOpening(const Device* card);
  // Needs no lock.
  absl::StatusOr<PassQueue> Open(uint64_t first, size_t count) const;
  void FinishOpening(const Device* card, Opening opening, absl::StatusOr<PassQueue>& passes);

  // Null if there is nothing for this worker.
  std::shared_ptr<Batch> TakeBatch(const Device* card);
  // Unless `outcome` is an error, the results must have been merged.
  void FinishBatch(const std::shared_ptr<Batch>& batch, const absl::Status& outcome);

  // For CPU threads.
  std::optional<EarlyCheck> TakeEarlyCheck();
  void FinishEarlyCheck() { --busy_cpu_threads_; }

  // Has no passes if none is waiting for this worker's check.
  Checks TakeChecks(const Device* card);
  // Needs no lock. If a key is wrong, retires the cards that are to blame.
  void RunChecks(Checks& checks) const;
  void FinishChecks(Checks& checks);

  // Moves work away from retired devices, and ends an order that has none left or is past its
  // deadline.
  void Review();
  void Cancel();
  // Keys that are ready stay.
  void End(const absl::Status& reason);

  Progress progress() const;

  using Products = std::vector<std::shared_ptr<Product>>;
  // These return what they forget, for the caller to destroy outside the lock.
  Products Forget(uint64_t first, uint64_t end);
  Products Release(uint64_t count);

 private:
  StationSet StationsOf(const Device* card) const;
  bool IsRaced(const Batch& batch) const;
  std::shared_ptr<Batch> FillBatch(StationSet mine);
  // Both count work as WorkLayout does.
  double UntakenWork(const Pass& pass) const;
  double BatchBudget(const Station& station) const;
  uint64_t RoomIn(const Batch& batch, double budget) const;
  PassQueue::iterator EndOfGroup(PassQueue::iterator first, size_t station);
  void TakeJobs(std::ranges::subrange<PassQueue::iterator> group, double budget,
                Batch& batch) const;
  uint64_t room() const { return std::min(order_.count, keys_released_ + window_) - keys_opened_; }
  bool HasUntakenLeaves() const { return !open_.empty() || room() > 0; }
  bool MayWork(const Device* card) const;
  bool MayHash(const Device* card) const;
  bool CardsDoBetterAlone() const;
  bool MayGetACard() const;
  double UntakenWork(double enough) const;
  size_t ChecksAtOnce() const;
  void Reoffer(Batch& batch, StationSet avoid);
  bool ReofferSlowBatches(StationSet mine);
  void PassIsDone(const std::shared_ptr<Pass>& pass);
  void RetireSuspects(const Route& route, const Pass& pass, const absl::Status& fault) const;
  void FinishCheck(const Pass& pass, absl::StatusOr<std::shared_ptr<Product>>& product,
                   StationSet distrusted);

  const std::unique_ptr<const Work> work_;
  const Order& order_;
  const WorkLayout& layout_;
  std::shared_ptr<const Route> route_;  // Replaced and never changed, since checks hold it.
  uint64_t window_;
  const Clock::time_point started_ = Clock::now();

  std::condition_variable keys_changed_;
  std::multiset<uint64_t> awaited_;
  absl::Status status_;
  StationSet healthy_;
  StationSet cards_;  // Among the makers.
  Clock::time_point cards_last_seen_ = started_;
  int busy_cpu_threads_ = 0;
  double work_done_ = 0;

  uint64_t keys_opened_ = 0;  // With those that workers are opening now.
  uint64_t keys_opening_ = 0;
  int workers_opening_ = 0;
  uint64_t keys_ready_ = 0;  // All keys below this index have passed their check.
  uint64_t keys_released_ = 0;

  PassQueue open_;  // Passes with leaves to hand out, most urgent first.
  std::vector<std::shared_ptr<Batch>> in_flight_;
  std::deque<std::shared_ptr<const Pass>> unchecked_;
  std::vector<EarlyCheck> early_checks_;
  // From the first that is not released. Null where one is not yet checked, or has been taken.
  std::deque<std::shared_ptr<Product>> keys_;
};

}  // namespace keygrove
