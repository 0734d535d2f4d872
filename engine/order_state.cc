#include "engine/order_state.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "engine/key_layout.h"
#include "engine/race.h"
#include "engine/window.h"

namespace keygrove {
namespace {

using Seconds = std::chrono::duration<double>;

bool IsCard(const Station& station) { return !station.device->info().is_cpu; }
bool IsDistrusted(const Station& station) { return station.device->distrusted(); }

}  // namespace

OrderState::OrderState(std::unique_ptr<const Work> work, Route route)
    : work_(std::move(work)),
      order_(work_->order()),
      layout_(work_->layout()),
      route_(std::move(route)),
      window_(WindowFor(order_, layout_, route_)),
      healthy_(route_.Healthy(~StationSet{0})) {}

StationSet OrderState::StationsOf(const Device* card) const {
  return route_.Filter(healthy_, [&](const Station& station) {
    return card == nullptr ? !IsCard(station) : station.device == card;
  });
}

std::shared_ptr<Batch> OrderState::TakeBatch(const Device* card) {
  const StationSet mine = StationsOf(card);
  if (ended() || mine == 0 || (card == nullptr && busy_cpu_threads_ >= route_.cpu_threads))
    return nullptr;
  std::shared_ptr<Batch> batch = FillBatch(mine);
  if (batch == nullptr && ReofferSlowBatches(mine)) batch = FillBatch(mine);
  if (batch == nullptr) return nullptr;
  if (IsRaced(*batch)) batch->station = route_.race->Pick(route_, route_.rivals & healthy_);

  const Seconds expected(route_.stations[batch->station].SecondsFor(batch->work(), 1));
  batch->due = Clock::now() + std::chrono::duration_cast<Clock::duration>(expected);
  in_flight_.push_back(batch);
  if (card == nullptr) ++busy_cpu_threads_;
  return batch;
}

// Speeds are comparable only for one kind of leaf.
bool OrderState::IsRaced(const Batch& batch) const {
  return (route_.rivals & Only(batch.station)) != 0 && batch.params == layout_.leaf_kinds().front();
}

std::shared_ptr<Batch> OrderState::FillBatch(StationSet mine) {
  // Where levels differ in W, a batch may pass over keys whose leaves are of another kind.
  constexpr int kMostPassedOver = 64;
  Batch batch;
  double budget = 0;
  int passed_over = 0;
  for (auto next = open_.begin(); batch.jobs.empty() || RoomIn(batch, budget) > 0;) {
    if (next == open_.end()) {
      if ((mine & route_.makers) == 0) break;
      next = OpenKeys(std::countr_zero(mine & route_.makers));
      if (next == open_.end()) break;
    }
    const std::shared_ptr<Pass> pass = *next;
    auto end = std::next(next);
    const bool may_take = (pass->allowed & mine) != 0 && pass->untaken_leaves() > 0;
    if (may_take) {
      if (batch.jobs.empty()) {
        batch.station = std::countr_zero(pass->allowed & mine);
        mine = Only(batch.station);
        budget = BatchBudget(route_.stations[batch.station]);
      }
      end = EndOfGroup(next, batch.station);
      TakeJobs({next, end}, budget, batch);
    }
    while (next != end) next = (*next)->untaken_leaves() == 0 ? open_.erase(next) : std::next(next);
    if (may_take && pass->untaken_leaves() > 0 && ++passed_over == kMostPassedOver) break;
  }
  return batch.jobs.empty() || ended() ? nullptr : std::make_shared<Batch>(std::move(batch));
}

// Passes go abreast if they have got equally far. A second pass never does, so that it differs more
// from the first.
OrderState::Queue::iterator OrderState::EndOfGroup(Queue::iterator first, size_t station) {
  const BatchShape& shape = route_.stations[station].speed.shape;
  if (!shape.likes_keys_abreast) return std::next(first);
  auto end = first;
  for (int i = 0; i < shape.keys_abreast; ++i, ++end) {
    if (end == open_.end() || (*end)->first != nullptr || ((*end)->allowed & Only(station)) == 0 ||
        !std::ranges::equal((*end)->runs, (*first)->runs, {}, &TreeRun::untaken_leaves,
                            &TreeRun::untaken_leaves)) {
      return std::next(first);
    }
  }
  return end;
}

void OrderState::TakeJobs(std::ranges::subrange<Queue::iterator> group, double budget,
                          Batch& batch) const {
  const auto width = static_cast<uint64_t>(std::ranges::distance(group));
  for (size_t i = 0; i < layout_.trees().size(); ++i) {
    const WorkLayout::Tree& tree = layout_.trees()[i];
    if (!batch.jobs.empty() && tree.params.leaf != batch.params) continue;
    const auto has_leaves = [i](const auto& pass) { return pass->runs[i].untaken_leaves() > 0; };
    while (RoomIn(batch, budget) > 0 && std::ranges::all_of(group, has_leaves)) {
      batch.params = tree.params.leaf;
      batch.weight = tree.weight;
      const uint64_t share = std::max<uint64_t>(RoomIn(batch, budget) / width, 1);
      for (const std::shared_ptr<Pass>& pass : group) {
        batch.jobs.push_back(pass->runs[i].Take(share));
        batch.sources.push_back({pass, &pass->runs[i]});
        batch.leaves += LeavesUnder(batch.jobs.back().root);
      }
    }
  }
}

// In leaves of the batch's own kind.
uint64_t OrderState::RoomIn(const Batch& batch, double budget) const {
  const BatchShape& shape = route_.stations[batch.station].speed.shape;
  const uint64_t leaves = std::min<uint64_t>(std::llround(budget / batch.weight), shape.max_leaves);
  return leaves - std::min(leaves, batch.leaves);
}

double OrderState::UntakenWork(const Pass& pass) const {
  double work = 0;
  for (size_t i = 0; i < pass.runs.size(); ++i) {
    work += layout_.trees()[i].weight * static_cast<double>(pass.runs[i].untaken_leaves());
  }
  return work;
}

// Towards the end of an order batches shrink, so that all workers finish together.
double OrderState::BatchBudget(const Station& station) const {
  const auto full = static_cast<double>(station.BatchLeaves());
  double left = static_cast<double>(order_.count - keys_opened_) * layout_.work();
  for (auto pass = open_.begin(); pass != open_.end() && left < full * station.workers; ++pass) {
    left += UntakenWork(**pass);
  }
  const double lanes = station.speed.shape.lanes;
  return std::clamp(std::ceil(left / station.workers / lanes) * lanes, lanes, full);
}

// Returns the first new pass, or the end of the queue.
OrderState::Queue::iterator OrderState::OpenKeys(size_t station) {
  const BatchShape& shape = route_.stations[station].speed.shape;
  const int wanted = shape.likes_keys_abreast ? shape.keys_abreast : 1;
  int opened = 0;
  while (opened < wanted && OpenKey()) ++opened;
  return ended() ? open_.end() : std::prev(open_.end(), opened);
}

bool OrderState::OpenKey() {
  if (keys_opened_ >= std::min(order_.count, keys_released_ + window_)) return false;
  absl::StatusOr<std::shared_ptr<const WorkItem>> plan = work_->Open(keys_opened_);
  if (!plan.ok()) {
    End(plan.status());
    return false;
  }
  open_.push_back(
      std::make_shared<Pass>(keys_opened_++, *std::move(plan), route_.makers & healthy_, nullptr));
  return true;
}

void OrderState::Reoffer(Batch& batch, StationSet avoid) {
  if (std::exchange(batch.reoffered, true)) return;
  for (size_t i = batch.jobs.size(); i-- > 0;) {
    const auto& [pass, run] = batch.sources[i];
    const bool was_open = pass->untaken_leaves() > 0;
    run->PutBack(batch.jobs[i].root);
    if (!was_open && pass->untaken_leaves() > 0) open_.push_front(pass);
    pass->allowed &= healthy_ & ~avoid;
    if (pass->allowed == 0) pass->allowed = route_.makers & healthy_ & ~avoid;
    if (pass->allowed == 0) pass->allowed = route_.makers & healthy_;
  }
}

// An idle device takes over what it can finish in half the time that the holder still needs. A
// holder that is late is expected to need as long again. Whichever result comes first counts.
bool OrderState::ReofferSlowBatches(StationSet mine) {
  bool any = false;
  for (const std::shared_ptr<Batch>& batch : in_flight_) {
    if (batch->reoffered || (mine & Only(batch->station)) != 0) continue;
    StationSet usable = mine;
    for (const Batch::Source& source : batch->sources) {
      // A maker that was overtaken on this key may still have to rescue it.
      usable &= source.pass->first == nullptr ? route_.makers : source.pass->allowed;
    }
    if (usable == 0) continue;
    const Station& me = route_.stations[std::countr_zero(usable)];
    if (2 * me.SecondsFor(batch->work(), me.workers) <
        std::abs(Seconds(batch->due - Clock::now()).count())) {
      Reoffer(*batch, Only(batch->station));
      any = true;
    }
  }
  return any;
}

void OrderState::FinishBatch(const std::shared_ptr<Batch>& batch,
                             const absl::StatusOr<std::vector<SubtreeResult>>& results) {
  std::erase(in_flight_, batch);
  const Station& station = route_.stations[batch->station];
  if (!IsCard(station)) --busy_cpu_threads_;
  Review();
  if (ended()) return;
  if (!results.ok()) {
    Reoffer(*batch, Only(batch->station));
    return;
  }
  if (IsRaced(*batch)) route_.race->Record(station, batch->leaves, batch->cpu_seconds);
  for (size_t i = 0; i < batch->jobs.size(); ++i) {
    const auto& [pass, run] = batch->sources[i];
    const uint64_t new_leaves = run->Absorb(batch->jobs[i], (*results)[i]);
    if (new_leaves == 0) continue;
    work_done_ += batch->weight * static_cast<double>(new_leaves);
    pass->used |= Only(batch->station);
    if (!IsCard(station)) pass->cpu_leaves[batch->station] += new_leaves;
    if (pass->done()) PassIsDone(pass);
  }
}

void OrderState::PassIsDone(const std::shared_ptr<Pass>& pass) {
  if (order_.verification == Verification::kFull && pass->first == nullptr) {
    const StationSet allowed = route_.SecondOpinion(pass->used, WorkOf(order_, layout_));
    open_.push_front(std::make_shared<Pass>(pass->index, pass->plan, allowed, pass));
  } else {
    unchecked_.push_back(pass);
  }
}

std::shared_ptr<const Pass> OrderState::TakeCheck() {
  if (unchecked_.empty() || busy_cpu_threads_ >= route_.cpu_threads) return nullptr;
  ++busy_cpu_threads_;
  std::shared_ptr<const Pass> pass = std::move(unchecked_.front());
  unchecked_.pop_front();
  return pass;
}

absl::StatusOr<Product> OrderState::RunCheck(const Pass& pass) const {
  absl::StatusOr<Product> key = pass.CheckAndAssemble();
  const StationSet suspects = route_.Filter(pass.contributors(), IsCard);
  if (key.ok() || route_.Filter(suspects, IsDistrusted) != 0) return key;
  // A lasting fault shows in the self-test. A passing one cannot be pinned on one card.
  const StationSet failing = route_.Filter(suspects, [&](const Station& card) {
    return !std::ranges::all_of(layout_.leaf_kinds(),
                                [&](const LeafParams& leaf) { return card.device->Retest(leaf); });
  });
  const StationSet caught = route_.Filter(failing, IsDistrusted);
  for (const Station* card : route_.Members(caught != 0 ? caught : suspects)) {
    card->device->Retire(absl::DataLossError(absl::StrCat(
        "a ", work_->noun(), " that it worked on was wrong: ", key.status().message())));
  }
  return key;
}

void OrderState::FinishCheck(const Pass& pass, absl::StatusOr<Product> key) {
  --busy_cpu_threads_;
  Review();
  if (ended()) return;
  // A card that was wrong once may be wrong where a sample does not look, so even a key that passed
  // starts again. It was never released, which makes its seeds safe to use.
  if (route_.Filter(pass.contributors(), IsDistrusted) != 0) {
    work_done_ -= layout_.work() * Passes(order_);
    open_.push_front(
        std::make_shared<Pass>(pass.index, pass.plan, route_.makers & healthy_, nullptr));
    return;
  }
  if (!key.ok()) {
    End(absl::InternalError(absl::StrCat(work_->noun(), " ", pass.index,
                                         " was withheld: ", key.status().message(),
                                         ". It came from ", BackendNames(pass.contributors()),
                                         "; test this machine's CPU and memory")));
    return;
  }
  if (auto* generated = std::get_if<GeneratedKey>(&*key)) {
    generated->index = pass.index;
    generated->backend = BackendNames((pass.first ? *pass.first : pass).credited());
  }
  keys_[pass.index] = std::make_shared<const Product>(*std::move(key));
  while (keys_.contains(keys_ready_)) ++keys_ready_;
}

void OrderState::Review() {
  if (ended()) return;
  if (absl::Now() > order_.deadline) {
    End(DeadlinePassed());
    return;
  }
  const StationSet healthy = route_.Healthy(healthy_);
  if (std::exchange(healthy_, healthy) != healthy) {
    for (const std::shared_ptr<Pass>& pass : open_) {
      if ((pass->allowed & healthy_) == 0) pass->allowed = route_.makers & healthy_;
    }
  }
  if ((route_.makers & healthy_) == 0) {
    End(absl::UnavailableError(absl::StrJoin(
        route_.Members(route_.makers), "; ", [](std::string* out, const Station* station) {
          absl::StrAppend(out, station->device->info().name,
                          " was taken out of use: ", station->device->health().message());
        })));
  }
}

void OrderState::End(const absl::Status& reason) {
  if (ended()) return;
  status_ = reason;
  open_.clear();
  unchecked_.clear();
  keys_.erase(keys_.lower_bound(keys_ready_), keys_.end());
}

void OrderState::Cancel() {
  keys_ready_ = keys_released_;
  keys_.clear();
  End(absl::CancelledError("the operation was cancelled"));
}

Progress OrderState::progress() const {
  const double total = WorkOf(order_, layout_) * Passes(order_);
  // The self-test's figure counts as one second of observation, so the first guesses are steady.
  const double rate = (work_done_ + route_.LeavesPerSecond(route_.makers)) /
                      (Seconds(Clock::now() - started_).count() + 1);
  return {status_,
          order_.count,
          keys_ready_,
          keys_released_,
          window_,
          work_done_ / total,
          absl::Seconds((total - work_done_) / rate)};
}

std::vector<std::shared_ptr<const Product>> OrderState::ReadyKeys(uint64_t first,
                                                                  size_t most) const {
  std::vector<std::shared_ptr<const Product>> ready;
  for (auto key = keys_.find(first);
       key != keys_.end() && key->first < keys_ready_ && ready.size() < most; ++key) {
    ready.push_back(key->second);
  }
  return ready;
}

void OrderState::Release(uint64_t count) {
  keys_released_ = std::clamp(count, keys_released_, keys_ready_);
  keys_.erase(keys_.begin(), keys_.lower_bound(keys_released_));
}

std::string OrderState::BackendNames(StationSet set) const {
  std::set<std::string> names;
  for (const Station* station : route_.Members(set)) names.insert(station->device->info().backend);
  return absl::StrJoin(names, "+");
}

}  // namespace keygrove
