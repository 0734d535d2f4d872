#include "engine/schedule/order_state.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "engine/devices/card_pool.h"
#include "engine/devices/race.h"
#include "engine/plans/key_layout.h"
#include "engine/schedule/window.h"
#include "kernels/cpu/hasher.h"
#include "schemes/core/plain_hash.h"

namespace keygrove {
namespace {

using Seconds = std::chrono::duration<double>;

bool IsDistrusted(const Station& station) { return station.device->distrusted(); }

std::vector<std::string_view> BackendsIn(const Route& route, StationSet set) {
  std::set<std::string_view> names;
  for (const Station* station : route.Members(set)) names.insert(station->device->info().backend);
  return {names.begin(), names.end()};
}

std::string BackendNames(const Route& route, StationSet set) {
  return absl::StrJoin(BackendsIn(route, set), "+");
}

}  // namespace

OrderState::OrderState(std::unique_ptr<const Work> work, Route route)
    : work_(std::move(work)),
      order_(work_->order()),
      layout_(work_->layout()),
      route_(std::make_shared<const Route>(std::move(route))),
      window_(WindowFor(order_, layout_, *route_)),
      healthy_(route_->Healthy(~StationSet{0})),
      cards_(route_->CardsAmong(route_->makers)) {}

void OrderState::Join(const Station& card) {
  if (ended() || std::ranges::count(route_->stations, card.device, &Station::device) > 0) return;
  const StationSet joined = Only(route_->stations.size());
  Route larger = *route_;
  larger.AddMaker(card);
  larger.cards_are_waking = false;
  route_ = std::make_shared<const Route>(std::move(larger));
  // It may shrink, but not below the keys that are open.
  window_ = std::max(WindowFor(order_, layout_, *route_), keys_opened_ - keys_released_);
  healthy_ |= joined;
  cards_ |= joined;
  cards_last_seen_ = Clock::now();
  for (const std::shared_ptr<Pass>& pass : open_) pass->allowed |= joined;
}

StationSet OrderState::StationsOf(const Device* card) const {
  return route_->Filter(healthy_, [&](const Station& station) {
    return card == nullptr ? !station.is_card() : station.device == card;
  });
}

bool OrderState::MayWork(const Device* card) const {
  return !ended() && (card != nullptr || busy_cpu_threads_ < route_->cpu_threads);
}

bool OrderState::MayHash(const Device* card) const {
  return MayWork(card) && (card != nullptr || !CardsDoBetterAlone());
}

// Much faster cards do, if they would finish the rest within one batch of the CPU's. They also do
// while finished keys pile up, since the cores are then better spent on sealing and storing those.
bool OrderState::CardsDoBetterAlone() const {
  constexpr double kMuchFaster = 2;
  // Cards that have not come for work in this time may be stuck on another order.
  constexpr std::chrono::milliseconds kLongestAbsence(200);
  const StationSet cards = cards_ & healthy_;
  if (cards == 0 || Clock::now() - cards_last_seen_ > kLongestAbsence) return false;
  const double rate = route_->LeavesPerSecond(cards);
  if (rate < kMuchFaster * route_->LeavesPerSecond(healthy_ & ~cards_)) return false;
  // Cards never take a second pass that is meant for the CPU.
  if (!open_.empty() && (open_.front()->allowed & cards) == 0) return false;
  return keys_ready_ - keys_released_ > window_ / 4 ||
         UntakenWork(rate * kBatchSeconds) < rate * kBatchSeconds;
}

OrderState::Demand OrderState::demand() const {
  if (ended()) return {};
  const auto idle = static_cast<size_t>(std::max(route_->cpu_threads - busy_cpu_threads_, 0));
  const bool cpu_hashes = HasUntakenLeaves() && (healthy_ & ~cards_) != 0 && !CardsDoBetterAlone();
  const size_t at_once = ChecksAtOnce();
  const size_t checks = (unchecked_.size() + at_once - 1) / at_once;
  return {cpu_hashes ? idle : std::min(idle, checks + early_checks_.size()),
          HasUntakenLeaves() && cards_ != 0};
}

Opening OrderState::TakeOpening(const Device* card) {
  const StationSet mine = StationsOf(card);
  if (card != nullptr && mine != 0) cards_last_seen_ = Clock::now();
  if ((mine & route_->makers) == 0 || room() == 0 || !MayHash(card)) return {};
  const Station& station = route_->stations[std::countr_zero(mine & route_->makers)];
  // Each worker that is opening wants a batch too, and a batch takes only one kind of leaf.
  double lack = BatchBudget(station) * (workers_opening_ + 1) *
                    static_cast<double>(layout_.leaf_kinds().size()) -
                static_cast<double>(keys_opening_) * layout_.work();
  for (auto pass = open_.begin(); pass != open_.end() && lack > 0; ++pass) {
    if (((*pass)->allowed & mine) != 0) lack -= UntakenWork(**pass);
  }
  if (lack <= 0) return {};
  const BatchShape& shape = station.speed.shape;
  const uint64_t abreast = shape.keys_abreast;
  const auto keys = static_cast<uint64_t>(std::ceil(lack / layout_.work()));
  // A group waits for room rather than start short, unless the window is too narrow for that.
  const bool may_be_short = keys_opened_ + room() == order_.count || window_ < 4 * abreast;
  const uint64_t most = may_be_short ? room() : room() / abreast * abreast;
  Opening opening = {keys_opened_, std::min((keys + abreast - 1) / abreast * abreast, most),
                     route_->makers};
  if (opening.count == 0) return {};
  // A CPU thread that took some of their leaves would put a card's group out of step.
  if (card != nullptr && abreast > 1 && opening.count >= abreast) opening.allowed = cards_;
  keys_opened_ += opening.count;
  keys_opening_ += opening.count;
  ++workers_opening_;
  if (card == nullptr) ++busy_cpu_threads_;
  return opening;
}

absl::StatusOr<PassQueue> OrderState::Open(uint64_t first, size_t count) const {
  KG_ASSIGN_OR_RETURN(Work::Items items, work_->Open(first, count));
  PassQueue passes;
  for (std::shared_ptr<const WorkItem>& item : items) {
    passes.push_back(std::make_shared<Pass>(first++, std::move(item), /*allowed=*/0, nullptr));
  }
  return passes;
}

void OrderState::FinishOpening(const Device* card, Opening opening,
                               absl::StatusOr<PassQueue>& passes) {
  keys_opening_ -= opening.count;
  --workers_opening_;
  if (card == nullptr) --busy_cpu_threads_;
  if (!passes.ok()) End(passes.status());
  if (ended()) return;
  for (const std::shared_ptr<Pass>& pass : *passes) {
    // Cards may have joined or been retired since the opening was taken.
    pass->allowed = (opening.allowed | cards_) & healthy_;
    if (pass->allowed == 0) pass->allowed = route_->makers & healthy_;
  }
  const std::shared_ptr<const WorkItem>& first = passes->front()->plan;
  for (size_t i = 0; card != nullptr && i < first->early_checks(); ++i) {
    early_checks_.push_back({first, i});
  }
  open_.splice(open_.end(), *passes);
}

std::shared_ptr<Batch> OrderState::TakeBatch(const Device* card) {
  const StationSet mine = StationsOf(card);
  if (!MayWork(card) || mine == 0) return nullptr;
  std::shared_ptr<Batch> batch = MayHash(card) ? FillBatch(mine) : nullptr;
  if (batch == nullptr && ReofferSlowBatches(mine)) batch = FillBatch(mine);
  if (batch == nullptr) return nullptr;
  if (IsRaced(*batch)) batch->station = route_->race->Pick(*route_, route_->rivals & healthy_);

  const Station& station = route_->stations[batch->station];
  batch->device = station.device;
  const Seconds expected(station.SecondsFor(batch->work(), 1));
  batch->due = Clock::now() + std::chrono::duration_cast<Clock::duration>(expected);
  in_flight_.push_back(batch);
  if (card == nullptr) ++busy_cpu_threads_;
  return batch;
}

// Speeds are comparable only for one kind of leaf.
bool OrderState::IsRaced(const Batch& batch) const {
  return (route_->rivals & Only(batch.station)) != 0 &&
         batch.params == layout_.leaf_kinds().front();
}

std::shared_ptr<Batch> OrderState::FillBatch(StationSet mine) {
  Batch batch;
  double budget = 0;
  for (auto next = open_.begin();
       next != open_.end() && (batch.sources.empty() || RoomIn(batch, budget) > 0);) {
    const Pass* pass = next->get();
    auto end = std::next(next);
    if ((pass->allowed & mine) != 0 && pass->untaken_leaves() > 0) {
      if (batch.sources.empty()) {
        batch.station = std::countr_zero(pass->allowed & mine);
        mine = Only(batch.station);
        budget = BatchBudget(route_->stations[batch.station]);
      }
      end = EndOfGroup(next, batch.station);
      TakeJobs({next, end}, budget, batch);
    }
    while (next != end) next = (*next)->untaken_leaves() == 0 ? open_.erase(next) : std::next(next);
  }
  return batch.sources.empty() ? nullptr : std::make_shared<Batch>(std::move(batch));
}

// Passes go abreast if they have got equally far. First and second passes split their trees
// differently, so they never mix.
PassQueue::iterator OrderState::EndOfGroup(PassQueue::iterator first, size_t station) {
  const BatchShape& shape = route_->stations[station].speed.shape;
  if (shape.keys_abreast == 1) return std::next(first);
  auto end = first;
  for (int i = 0; i < shape.keys_abreast; ++i, ++end) {
    if (end == open_.end() || (*end)->is_second() != (*first)->is_second() ||
        ((*end)->allowed & Only(station)) == 0 ||
        !std::ranges::equal((*end)->runs, (*first)->runs, {}, &TreeRun::untaken_leaves,
                            &TreeRun::untaken_leaves)) {
      return std::next(first);
    }
  }
  return end;
}

void OrderState::TakeJobs(std::ranges::subrange<PassQueue::iterator> group, double budget,
                          Batch& batch) const {
  const auto width = static_cast<uint64_t>(std::ranges::distance(group));
  for (size_t i = 0; i < layout_.trees().size(); ++i) {
    const WorkLayout::Tree& tree = layout_.trees()[i];
    if (!batch.sources.empty() && tree.params.leaf != batch.params) continue;
    const auto has_leaves = [i](const auto& pass) { return pass->runs[i].untaken_leaves() > 0; };
    while (std::ranges::all_of(group, has_leaves) && RoomIn(batch, budget) > 0) {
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
  const BatchShape& shape = route_->stations[batch.station].speed.shape;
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

// In the whole order, but it stops counting at `enough`.
double OrderState::UntakenWork(double enough) const {
  double left = static_cast<double>(order_.count - keys_opened_ + keys_opening_) * layout_.work();
  for (auto pass = open_.begin(); pass != open_.end() && left < enough; ++pass) {
    left += UntakenWork(**pass);
  }
  return left;
}

// Towards the end of an order batches shrink, so that all workers finish together.
double OrderState::BatchBudget(const Station& station) const {
  const auto full = static_cast<double>(station.BatchLeaves());
  const double left = UntakenWork(full * station.workers);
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
    if (pass->allowed == 0) pass->allowed = route_->makers & healthy_ & ~avoid;
    if (pass->allowed == 0) pass->allowed = route_->makers & healthy_;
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
      usable &= source.pass->first == nullptr ? route_->makers : source.pass->allowed;
    }
    if (usable == 0) continue;
    const Station& me = route_->stations[std::countr_zero(usable)];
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
  const Station station = route_->stations[batch->station];
  if (!station.is_card()) --busy_cpu_threads_;
  Review();
  if (ended()) return;
  if (!outcome.ok()) {
    Reoffer(*batch, Only(batch->station));
    return;
  }
  if (IsRaced(*batch)) route_->race->Record(station, batch->leaves, batch->cpu_seconds);
  // A pass is done only once each result in it has been counted here, with its station.
  for (const auto& [pass, run, root, new_leaves] : batch->sources) {
    if (new_leaves == 0) continue;
    run->CountAbsorbed(new_leaves);
    work_done_ += batch->weight * static_cast<double>(new_leaves);
    pass->used |= Only(batch->station);
    if (!station.is_card()) pass->cpu_leaves[batch->station] += new_leaves;
    pass->missing_leaves -= new_leaves;
    if (pass->missing_leaves == 0) PassIsDone(pass);
  }
}

void OrderState::PassIsDone(const std::shared_ptr<Pass>& pass) {
  if (order_.verification == Verification::kFull && pass->first == nullptr) {
    const StationSet allowed = route_->SecondOpinion(pass->used, WorkOf(order_, layout_));
    open_.push_front(std::make_shared<Pass>(pass->index, pass->plan, allowed, pass));
  } else {
    unchecked_.push_back(pass);
  }
}

std::optional<EarlyCheck> OrderState::TakeEarlyCheck() {
  if (early_checks_.empty() || !MayWork(nullptr)) return std::nullopt;
  EarlyCheck check = std::move(early_checks_.back());
  early_checks_.pop_back();
  ++busy_cpu_threads_;
  return check;
}

// A share of those that wait, so that small keys do not take the lock one by one. They are checked
// in lanes, so they come in whole vectors unless that would leave threads idle.
size_t OrderState::ChecksAtOnce() const {
  constexpr size_t kLanes = 16;
  constexpr size_t kMostNodes = 2048;  // So that all stay in a core's cache.
  const size_t most = std::clamp<size_t>(kMostNodes / layout_.nodes(), kLanes, 4 * kLanes);
  const size_t share = std::clamp<size_t>(unchecked_.size() / route_->cpu_threads, 1, most);
  if (order_.count < kLanes * route_->cpu_threads) return share;
  return std::max(share / kLanes, size_t{1}) * kLanes;
}

Checks OrderState::TakeChecks(const Device* card) {
  // A card's worker takes only an order's last, to save the time that another thread needs to wake.
  const bool may_take = card == nullptr || (unchecked_.size() == 1 && !needs_watching());
  if (unchecked_.empty() || !may_take || !MayWork(nullptr)) return {};
  const auto end = unchecked_.begin() + std::min(ChecksAtOnce(), unchecked_.size());
  Checks checks = {
      route_, {std::make_move_iterator(unchecked_.begin()), std::make_move_iterator(end)}, {}};
  unchecked_.erase(unchecked_.begin(), end);
  ++busy_cpu_threads_;
  return checks;
}

void OrderState::RunChecks(Checks& checks) const {
  const PlainHash::SpareContext spare;
  const Route& route = *checks.route;
  std::map<StationSet, std::unique_ptr<Hasher>> checkers;
  std::vector<FinishedItem> items;
  for (const std::shared_ptr<const Pass>& pass : checks.passes) {
    if (!pass->AgreesWithFirst()) continue;
    std::unique_ptr<Hasher>& checker = checkers[pass->contributors()];
    if (checker == nullptr) {
      checker = HasherApartFrom(BackendsIn(route, pass->contributors()), layout_.leaf_kinds());
    }
    items.push_back({pass->plan.get(), pass->runs, checker.get()});
  }
  std::vector<absl::StatusOr<Product>> products = work_->CheckAndAssemble(items);
  std::pair<StationSet, std::string> names;
  size_t next = 0;
  for (const std::shared_ptr<const Pass>& pass : checks.passes) {
    const bool agrees = next < items.size() && items[next].runs.data() == pass->runs.data();
    absl::StatusOr<Product> product =
        agrees ? std::move(products[next++])
               : absl::DataLossError("two computations of one tree differ");
    if (!product.ok()) {
      RetireSuspects(route, *pass, product.status());
      checks.products.emplace_back(product.status());
      continue;
    }
    if (auto* key = std::get_if<GeneratedKey>(&*product)) {
      const StationSet credited = (pass->first ? *pass->first : *pass).credited();
      if (names.first != credited) names = {credited, BackendNames(route, credited)};
      key->index = pass->index;
      key->backend = names.second;
    }
    checks.products.emplace_back(std::make_shared<Product>(*std::move(product)));
  }
}

void OrderState::RetireSuspects(const Route& route, const Pass& pass,
                                const absl::Status& fault) const {
  const StationSet suspects = route.CardsAmong(pass.contributors());
  if (route.Filter(suspects, IsDistrusted) != 0) return;
  // A lasting fault shows in the self-test. A passing one cannot be pinned on one card.
  const StationSet failing = route.Filter(suspects, [&](const Station& card) {
    return !std::ranges::all_of(layout_.leaf_kinds(),
                                [&](const LeafParams& leaf) { return card.device->Retest(leaf); });
  });
  const StationSet caught = route.Filter(failing, IsDistrusted);
  for (const Station* card : route.Members(caught != 0 ? caught : suspects)) {
    card->device->Retire(absl::DataLossError(
        absl::StrCat("a ", work_->noun(), " that it worked on was wrong: ", fault.message())));
  }
}

void OrderState::FinishChecks(Checks& checks) {
  --busy_cpu_threads_;
  Review();
  const StationSet distrusted = route_->Filter(~StationSet{0}, IsDistrusted);
  for (size_t i = 0; i < checks.passes.size() && !ended(); ++i) {
    FinishCheck(*checks.passes[i], checks.products[i], distrusted);
  }
}

void OrderState::FinishCheck(const Pass& pass, absl::StatusOr<std::shared_ptr<Product>>& product,
                             StationSet distrusted) {
  // A card that was wrong once may be wrong where a sample does not look, so even a key that passed
  // starts again. It was never released, which makes its seeds safe to use.
  if ((pass.contributors() & distrusted) != 0) {
    work_done_ -= layout_.work() * Passes(order_);
    open_.push_front(
        std::make_shared<Pass>(pass.index, pass.plan, route_->makers & healthy_, nullptr));
    return;
  }
  if (!product.ok()) {
    End(absl::InternalError(
        absl::StrCat(work_->noun(), " ", pass.index, " was withheld: ", product.status().message(),
                     ". It came from ", BackendNames(*route_, pass.contributors()),
                     "; test this machine's CPU and memory")));
    return;
  }
  keys_.resize(keys_opened_ - keys_released_);
  keys_[pass.index - keys_released_] = *std::move(product);
  while (keys_ready_ < keys_opened_ && keys_[keys_ready_ - keys_released_] != nullptr)
    ++keys_ready_;
}

bool OrderState::MayGetACard() const {
  if (route_->cards == nullptr) return false;
  const CardPool::Roll roll = route_->cards->RollFor(layout_.leaf_kinds());
  return !roll.is_final || !roll.ready.empty();
}

void OrderState::Review() {
  if (ended()) return;
  if (absl::Now() > order_.deadline) {
    End(DeadlinePassed());
    return;
  }
  const StationSet healthy = route_->Healthy(healthy_);
  if (std::exchange(healthy_, healthy) != healthy) {
    for (const std::shared_ptr<Pass>& pass : open_) {
      if ((pass->allowed & healthy_) == 0) pass->allowed = route_->makers & healthy_;
    }
  }
  if ((route_->makers & healthy_) == 0 && !MayGetACard()) {
    End(absl::UnavailableError(absl::StrJoin(
        route_->Members(route_->makers), "; ", [](std::string* out, const Station* station) {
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
  early_checks_.clear();
  keys_.resize(keys_ready_ - keys_released_);
}

void OrderState::Cancel() {
  keys_ready_ = keys_released_;
  keys_.clear();
  End(absl::CancelledError("the operation was cancelled"));
}

Progress OrderState::progress() const {
  const double total = WorkOf(order_, layout_) * Passes(order_);
  // The self-test's figure counts as one second of observation, so the first guesses are steady.
  const double rate = (work_done_ + route_->LeavesPerSecond(route_->makers)) /
                      (Seconds(Clock::now() - started_).count() + 1);
  return {status_,
          order_.count,
          keys_ready_,
          keys_released_,
          window_,
          work_done_ / total,
          absl::Seconds((total - work_done_) / rate)};
}

OrderState::Products OrderState::Forget(uint64_t first, uint64_t end) {
  Products forgotten;
  for (first = std::max(first, keys_released_); first < std::min(end, keys_ready_); ++first) {
    std::shared_ptr<Product>& key = keys_[first - keys_released_];
    if (key != nullptr) forgotten.push_back(std::move(key));
  }
  return forgotten;
}

OrderState::Products OrderState::Release(uint64_t count) {
  count = std::clamp(count, keys_released_, keys_ready_);
  Products forgotten = Forget(0, count);
  keys_.erase(keys_.begin(), keys_.begin() + (count - keys_released_));
  keys_released_ = count;
  return forgotten;
}

}  // namespace keygrove
