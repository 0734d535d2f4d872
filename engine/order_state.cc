#include "engine/order_state.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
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

bool OrderState::MayWork(const Device* card) const {
  return !ended() && (card != nullptr || busy_cpu_threads_ < route_.cpu_threads);
}

Opening OrderState::TakeOpening(const Device* card) {
  const StationSet mine = StationsOf(card);
  const uint64_t room = std::min(order_.count, keys_released_ + window_) - keys_opened_;
  if (!MayWork(card) || (mine & route_.makers) == 0 || room == 0) return {};
  const Station& station = route_.stations[std::countr_zero(mine & route_.makers)];
  // Each worker that is opening wants a batch too, and a batch takes only one kind of leaf.
  double lack = BatchBudget(station) * (workers_opening_ + 1) *
                    static_cast<double>(layout_.leaf_kinds().size()) -
                static_cast<double>(keys_opening_) * layout_.work();
  for (auto pass = open_.begin(); pass != open_.end() && lack > 0; ++pass) {
    if (((*pass)->allowed & mine) != 0) lack -= UntakenWork(**pass);
  }
  if (lack <= 0) return {};
  const BatchShape& shape = station.speed.shape;
  const uint64_t abreast = shape.likes_keys_abreast ? shape.keys_abreast : 1;
  const auto keys = static_cast<uint64_t>(std::ceil(lack / layout_.work()));
  const Opening opening = {keys_opened_, std::min((keys + abreast - 1) / abreast * abreast, room)};
  keys_opened_ += opening.count;
  keys_opening_ += opening.count;
  ++workers_opening_;
  if (card == nullptr) ++busy_cpu_threads_;
  return opening;
}

absl::StatusOr<std::shared_ptr<Pass>> OrderState::Open(uint64_t index) const {
  KG_ASSIGN_OR_RETURN(std::shared_ptr<const WorkItem> plan, work_->Open(index));
  return std::make_shared<Pass>(index, std::move(plan), route_.makers, nullptr);
}

void OrderState::FinishOpening(const Device* card, Opening opening,
                               absl::StatusOr<PassQueue>& passes) {
  keys_opening_ -= opening.count;
  --workers_opening_;
  if (card == nullptr) --busy_cpu_threads_;
  if (!passes.ok()) End(passes.status());
  if (!ended()) open_.splice(open_.end(), *passes);
}

std::shared_ptr<Batch> OrderState::TakeBatch(const Device* card) {
  const StationSet mine = StationsOf(card);
  if (!MayWork(card) || mine == 0) return nullptr;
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
  for (auto next = open_.begin();
       next != open_.end() && (batch.sources.empty() || RoomIn(batch, budget) > 0);) {
    const std::shared_ptr<Pass> pass = *next;
    auto end = std::next(next);
    const bool may_take = (pass->allowed & mine) != 0 && pass->untaken_leaves() > 0;
    if (may_take) {
      if (batch.sources.empty()) {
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
  return batch.sources.empty() ? nullptr : std::make_shared<Batch>(std::move(batch));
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
    if (!batch.sources.empty() && tree.params.leaf != batch.params) continue;
    const auto has_leaves = [i](const auto& pass) { return pass->runs[i].untaken_leaves() > 0; };
    while (RoomIn(batch, budget) > 0 && std::ranges::all_of(group, has_leaves)) {
      batch.params = tree.params.leaf;
      batch.weight = tree.weight;
      const uint64_t share = std::max<uint64_t>(RoomIn(batch, budget) / width, 1);
      for (const std::shared_ptr<Pass>& pass : group) {
        batch.sources.push_back({pass, &pass->runs[i], pass->runs[i].Take(share)});
        batch.leaves += LeavesUnder(batch.sources.back().root);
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
  double left = static_cast<double>(order_.count - keys_opened_ + keys_opening_) * layout_.work();
  for (auto pass = open_.begin(); pass != open_.end() && left < full * station.workers; ++pass) {
    left += UntakenWork(**pass);
  }
  const double lanes = station.speed.shape.lanes;
  return std::clamp(std::ceil(left / station.workers / lanes) * lanes, lanes, full);
}

void OrderState::Reoffer(Batch& batch, StationSet avoid) {
  if (std::exchange(batch.reoffered, true)) return;
  for (const Batch::Source& source : batch.sources | std::views::reverse) {
    const std::shared_ptr<Pass>& pass = source.pass;
    const bool was_open = pass->untaken_leaves() > 0;
    const std::scoped_lock lock(pass->merging);
    source.run->PutBack(source.root);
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

void OrderState::FinishBatch(const std::shared_ptr<Batch>& batch, const absl::Status& outcome) {
  std::erase(in_flight_, batch);
  const Station& station = route_.stations[batch->station];
  if (!IsCard(station)) --busy_cpu_threads_;
  Review();
  if (ended()) return;
  if (!outcome.ok()) {
    Reoffer(*batch, Only(batch->station));
    return;
  }
  if (IsRaced(*batch)) route_.race->Record(station, batch->leaves, batch->cpu_seconds);
  // A pass is done only once each result in it has been counted here, with its station.
  for (const auto& [pass, run, root, new_leaves] : batch->sources) {
    if (new_leaves == 0) continue;
    run->CountAbsorbed(new_leaves);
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

// A share of those that wait, so that small keys do not take the lock one by one.
std::vector<Check> OrderState::TakeChecks() {
  constexpr size_t kMostChecks = 32;
  if (unchecked_.empty() || !MayWork(nullptr)) return {};
  std::vector<Check> checks(
      std::clamp<size_t>(unchecked_.size() / route_.cpu_threads, 1, kMostChecks));
  for (Check& check : checks) {
    check.pass = std::move(unchecked_.front());
    unchecked_.pop_front();
  }
  ++busy_cpu_threads_;
  return checks;
}

void OrderState::RunCheck(Check& check) const {
  const Pass& pass = *check.pass;
  absl::StatusOr<Product> product = pass.CheckAndAssemble();
  if (!product.ok()) {
    check.product = product.status();
    RetireSuspects(pass, product.status());
    return;
  }
  if (auto* key = std::get_if<GeneratedKey>(&*product)) {
    key->index = pass.index;
    key->backend = BackendNames((pass.first ? *pass.first : pass).credited());
  }
  check.product = std::make_shared<const Product>(*std::move(product));
}

void OrderState::RetireSuspects(const Pass& pass, const absl::Status& fault) const {
  const StationSet suspects = route_.Filter(pass.contributors(), IsCard);
  if (route_.Filter(suspects, IsDistrusted) != 0) return;
  // A lasting fault shows in the self-test. A passing one cannot be pinned on one card.
  const StationSet failing = route_.Filter(suspects, [&](const Station& card) {
    return !std::ranges::all_of(layout_.leaf_kinds(),
                                [&](const LeafParams& leaf) { return card.device->Retest(leaf); });
  });
  const StationSet caught = route_.Filter(failing, IsDistrusted);
  for (const Station* card : route_.Members(caught != 0 ? caught : suspects)) {
    card->device->Retire(absl::DataLossError(
        absl::StrCat("a ", work_->noun(), " that it worked on was wrong: ", fault.message())));
  }
}

void OrderState::FinishChecks(const std::vector<Check>& checks) {
  --busy_cpu_threads_;
  Review();
  for (const Check& check : checks) {
    if (!ended()) FinishCheck(check);
  }
}

void OrderState::FinishCheck(const Check& check) {
  const Pass& pass = *check.pass;
  const auto& key = check.product;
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
  keys_[pass.index] = *key;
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

OrderState::Products OrderState::Forget(uint64_t first, uint64_t end) {
  Products forgotten;
  for (auto key = keys_.lower_bound(first);
       key != keys_.end() && key->first < std::min(end, keys_ready_); key = keys_.erase(key)) {
    forgotten.push_back(std::move(key->second));
  }
  return forgotten;
}

OrderState::Products OrderState::Release(uint64_t count) {
  keys_released_ = std::clamp(count, keys_released_, keys_ready_);
  return Forget(0, keys_released_);
}

std::string OrderState::BackendNames(StationSet set) const {
  std::set<std::string> names;
  for (const Station* station : route_.Members(set)) names.insert(station->device->info().backend);
  return absl::StrJoin(names, "+");
}

}  // namespace keygrove
