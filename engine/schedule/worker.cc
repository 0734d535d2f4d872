#include "engine/schedule/worker.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// Waking a thread takes as long as planning or merging a few dozen jobs.
constexpr size_t kItemsInRun = 32;

}  // namespace

void Dormitory::WakeFor(const OrderState& order) {
  const OrderState::Demand demand = order.demand();
  if (demand.cards) cards_.notify_all();
  if (std::cmp_greater_equal(2 * demand.cpu_threads, order.route().cpu_threads)) {
    cpu_threads_.notify_all();
    return;
  }
  for (size_t i = 0; i < demand.cpu_threads; ++i) cpu_threads_.notify_one();
  if (cpu_watchers_ == 0 && !order.ended() && order.needs_watching()) cpu_threads_.notify_one();
}

void Dormitory::WakeAll() {
  cards_.notify_all();
  cpu_threads_.notify_all();
}

void Dormitory::Sleep(const Device* card, bool as_watcher, std::unique_lock<std::mutex>& lock) {
  constexpr std::chrono::milliseconds kWatch(20);
  std::condition_variable& bed = card == nullptr ? cpu_threads_ : cards_;
  if (!as_watcher) {
    bed.wait(lock);
    return;
  }
  cpu_watchers_ += card == nullptr ? 1 : 0;
  bed.wait_for(lock, kWatch);
  cpu_watchers_ -= card == nullptr ? 1 : 0;
}

bool Worker::WorkOnce(OrderState& order) {
  order.Review();
  threads_ = card_ == nullptr ? 1 : order.route().cpu_threads;
  bool worked = (card_ == nullptr && CheckEarly(order)) || CheckKeys(order);
  if (!worked) {
    const bool opened = OpenKeys(order);
    worked = ComputeBatch(order) || opened;
    // The last of an order, before another thread is woken for it.
    if (worked && card_ != nullptr) CheckKeys(order);
  }
  if (order.has_news()) order.keys_changed().notify_all();
  if (worked) others_.WakeFor(order);
  return worked;
}

absl::Status Worker::InRuns(Stage stage, size_t count,
                            absl::FunctionRef<absl::Status(size_t, size_t)> body) const {
  const auto run = [&](size_t number) {
    return body(number * kItemsInRun, std::min(count, (number + 1) * kItemsInRun));
  };
  const size_t runs = (count + kItemsInRun - 1) / kItemsInRun;
  return ParallelFor(stage, runs, run, static_cast<int>(std::clamp<size_t>(runs / 2, 1, threads_)));
}

bool Worker::CheckEarly(OrderState& order) {
  std::optional<EarlyCheck> check = order.TakeEarlyCheck();
  if (!check.has_value()) return false;
  lock_.unlock();
  {
    const StageTimer timer(Stage::kCheck);
    check->item->RunEarlyCheck(check->number);
    check.reset();
  }
  lock_.lock();
  order.FinishEarlyCheck();
  return true;
}

bool Worker::CheckKeys(OrderState& order) {
  Checks checks = order.TakeChecks(card_);
  if (checks.passes.empty()) return false;
  lock_.unlock();
  {
    const StageTimer timer(Stage::kCheck);
    order.RunChecks(checks);
  }
  lock_.lock();
  order.FinishChecks(checks);
  if (order.has_news()) order.keys_changed().notify_all();
  lock_.unlock();
  {
    const StageTimer timer(Stage::kCheck);
    checks = {};  // Wipes and frees the passes.
  }
  lock_.lock();
  return true;
}

bool Worker::OpenKeys(OrderState& order) {
  const Opening opening = order.TakeOpening(card_);
  if (opening.count == 0) return false;
  lock_.unlock();
  std::vector<PassQueue> runs((opening.count + kItemsInRun - 1) / kItemsInRun);
  const auto open = [&](size_t begin, size_t end) -> absl::Status {
    KG_ASSIGN_OR_RETURN(runs[begin / kItemsInRun], order.Open(opening.first + begin, end - begin));
    return absl::OkStatus();
  };
  const absl::Status status = InRuns(Stage::kPlan, opening.count, open);
  absl::StatusOr<PassQueue> passes = PassQueue();
  for (PassQueue& run : runs) passes->splice(passes->end(), run);
  if (!status.ok()) passes = status;
  lock_.lock();
  order.FinishOpening(card_, opening, passes);
  return true;
}

bool Worker::ComputeBatch(OrderState& order) {
  const std::shared_ptr<Batch> batch = order.TakeBatch(card_);
  if (batch == nullptr) return false;
  others_.WakeFor(order);  // For the work that is left.
  lock_.unlock();
  const absl::Status outcome = Compute(*batch);
  if (!outcome.ok()) batch->device->Retire(outcome);
  lock_.lock();
  order.FinishBatch(batch, outcome);
  return true;
}

absl::Status Worker::Compute(Batch& batch) {
  std::vector<SubtreeJob> jobs(batch.sources.size());
  KG_RETURN_IF_ERROR(InRuns(Stage::kPlan, jobs.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      jobs[i] = batch.sources[i].run->plan().JobFor(batch.sources[i].root);
    }
    return absl::OkStatus();
  }));
  std::vector<SubtreeResult> results;
  {
    const StageTimer timer(Stage::kKernels);
    const double start = SecondsOn(CLOCK_THREAD_CPUTIME_ID);
    KG_ASSIGN_OR_RETURN(results, batch.device->backend().Compute(batch.params, jobs));
    batch.cpu_seconds = SecondsOn(CLOCK_THREAD_CPUTIME_ID) - start;
  }
  return InRuns(Stage::kMerge, jobs.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      Batch::Source& source = batch.sources[i];
      const SubtreeJob job = std::move(jobs[i]);
      const std::scoped_lock lock(source.pass->merging);
      source.new_leaves = source.run->Absorb(job, std::move(results[i]));
    }
    return absl::OkStatus();
  });
}

}  // namespace keygrove
