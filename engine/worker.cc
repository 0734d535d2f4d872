#include "engine/worker.h"

#include <algorithm>
#include <vector>

#include "base/parallel.h"
#include "base/status_macros.h"

namespace keygrove {

bool Worker::WorkOnce(OrderState& order) {
  order.Review();
  threads_ = card_ == nullptr ? 1 : order.route().cpu_threads;
  bool worked = card_ == nullptr && CheckKeys(order);
  if (!worked) {
    const bool opened = OpenKeys(order);
    worked = ComputeBatch(order) || opened;
  }
  if (order.has_news()) order.keys_changed().notify_all();
  return worked;
}

absl::Status Worker::ForEach(Stage stage, size_t count,
                             absl::FunctionRef<absl::Status(size_t)> body) const {
  // Waking a thread takes as long as a few dozen of these.
  constexpr size_t kItemsPerThread = 32;
  const auto threads = static_cast<int>(std::clamp<size_t>(count / kItemsPerThread, 1, threads_));
  return ParallelFor(stage, count, body, threads);
}

bool Worker::CheckKeys(OrderState& order) {
  std::vector<Check> checks = order.TakeChecks();
  if (checks.empty()) return false;
  lock_.unlock();
  {
    const StageTimer timer(Stage::kCheck);
    for (Check& check : checks) order.RunCheck(check);
  }
  lock_.lock();
  order.FinishChecks(checks);
  lock_.unlock();
  {
    const StageTimer timer(Stage::kCheck);
    checks.clear();  // Wipes and frees the passes.
  }
  lock_.lock();
  return true;
}

bool Worker::OpenKeys(OrderState& order) {
  const Opening opening = order.TakeOpening(card_);
  if (opening.count == 0) return false;
  lock_.unlock();
  std::vector<std::shared_ptr<Pass>> opened(opening.count);
  const absl::Status status = ForEach(Stage::kPlan, opened.size(), [&](size_t i) -> absl::Status {
    KG_ASSIGN_OR_RETURN(opened[i], order.Open(opening.first + i));
    return absl::OkStatus();
  });
  absl::StatusOr<PassQueue> passes = PassQueue(opened.begin(), opened.end());
  if (!status.ok()) passes = status;
  opened.clear();
  lock_.lock();
  order.FinishOpening(card_, opening, passes);
  work_may_exist_.notify_all();
  return true;
}

bool Worker::ComputeBatch(OrderState& order) {
  const std::shared_ptr<Batch> batch = order.TakeBatch(card_);
  if (batch == nullptr) return false;
  lock_.unlock();
  Device& device = *order.route().stations[batch->station].device;
  const absl::Status outcome = Compute(device, *batch);
  if (!outcome.ok()) device.Retire(outcome);
  lock_.lock();
  order.FinishBatch(batch, outcome);
  return true;
}

absl::Status Worker::Compute(Device& device, Batch& batch) {
  std::vector<SubtreeJob> jobs(batch.sources.size());
  KG_RETURN_IF_ERROR(ForEach(Stage::kPlan, jobs.size(), [&](size_t i) {
    jobs[i] = batch.sources[i].run->plan().JobFor(batch.sources[i].root);
    return absl::OkStatus();
  }));
  std::vector<SubtreeResult> results;
  {
    const StageTimer timer(Stage::kKernels);
    const double start = SecondsOn(CLOCK_THREAD_CPUTIME_ID);
    KG_ASSIGN_OR_RETURN(results, device.backend().Compute(batch.params, jobs));
    batch.cpu_seconds = SecondsOn(CLOCK_THREAD_CPUTIME_ID) - start;
  }
  return ForEach(Stage::kMerge, jobs.size(), [&](size_t i) {
    Batch::Source& source = batch.sources[i];
    const SubtreeJob job = std::move(jobs[i]);
    const SubtreeResult result = std::move(results[i]);
    const std::scoped_lock lock(source.pass->merging);
    source.new_leaves = source.run->Absorb(job, result);
    return absl::OkStatus();
  });
}

}  // namespace keygrove
