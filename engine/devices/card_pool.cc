#include "engine/devices/card_pool.h"

#include <algorithm>
#include <memory>
#include <new>
#include <ranges>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"

namespace keygrove {
namespace {

// A StationSet has 64 bits, and the CPU takes a few.
constexpr size_t kMaxCards = 56;

// Without persistence mode, a driver with many cards needs tens of seconds.
constexpr std::chrono::seconds kLongestSearch(60);

// After a passing error the pause before the next try doubles, up to the longest. Callers wait
// through the first few.
constexpr std::chrono::milliseconds kFirstPause(100);
constexpr int kTriesWaitedFor = 4;
constexpr int kMostDoublings = 7;

absl::Status StillWaking() { return absl::AbortedError("it is still waking"); }
absl::Status NoThread() { return absl::UnavailableError("no thread can be started for it"); }

}  // namespace

CardPool::CardPool(std::string backend, OfferSource source, Device::FaultLog log,
                   std::function<void()> on_ready)
    : backend_(std::move(backend)),
      source_(std::move(source)),
      log_(std::move(log)),
      on_ready_(std::move(on_ready)),
      unanswered_({backend_, backend_, "", /*is_cpu=*/false},
                  absl::AbortedError("the driver has not answered yet"), nullptr),
      is_found_(source_ == nullptr) {}

bool CardPool::was_asked() const {
  const std::scoped_lock lock(mutex_);
  return was_asked_;
}

CardPool::Roll CardPool::Wake(absl::Span<const LeafParams> kinds, Until until,
                              std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  for (const LeafParams& kind : kinds) {
    if (std::ranges::find(wanted_, kind) != wanted_.end()) continue;
    wanted_.push_back(kind);
    changed_.notify_all();
  }
  was_asked_ = true;
  if (!is_found_ && !is_closed_ && !scout_.joinable()) {
    try {
      scout_ = std::thread([this] { Search(); });
    } catch (const std::system_error&) {
      return {{}, {}, {absl::StrCat(backend_, " is unavailable: ", NoThread().message())}, true};
    }
  }
  Roll roll;
  changed_.wait_for(lock, patience, [&] {
    roll = CallRoll(kinds);
    return roll.is_final || !may_wait_ || (until == Until::kFound && is_found_) ||
           (until == Until::kOneIsReady && !roll.ready.empty());
  });
  return roll;
}

CardPool::Roll CardPool::RollFor(absl::Span<const LeafParams> kinds) const {
  const std::scoped_lock lock(mutex_);
  return CallRoll(kinds);
}

CardPool::Roll CardPool::CallRoll(absl::Span<const LeafParams> kinds) const {
  Roll roll;
  roll.is_final = is_found_;
  const auto excuse = [&](const Device& device, const absl::Status& reason) {
    roll.reasons.push_back(absl::StrCat(device.info().name, " is unavailable: ", reason.message()));
  };
  if (!is_found_) {
    roll.all.push_back(&unanswered_);
    excuse(unanswered_, unanswered_.health());
    return roll;
  }
  for (Card& card : cards_) {
    roll.all.push_back(&card.device);
    absl::Status status = card.device.health();
    for (const LeafParams& kind : kinds) {
      if (!status.ok()) break;
      const auto outcome = card.outcomes.find(kind);
      status = outcome != card.outcomes.end() ? outcome->second.status() : card.obstacle;
      if (outcome != card.outcomes.end() || !status.ok()) continue;
      status = StillWaking();
      roll.is_final = false;
    }
    if (!status.ok()) {
      excuse(card.device, status);
    } else if (!kinds.empty()) {
      roll.ready.push_back(
          {&card.device, *card.outcomes.at(kinds.front()), card.device.info().workers});
    }
  }
  std::ranges::stable_sort(roll.ready, std::greater(), &Station::leaves_per_second);
  return roll;
}

void CardPool::Search() {
  const auto offers = std::make_shared<std::vector<BackendOffer>>();
  const auto search = [offers, source = source_] {
    *offers = source();
    return absl::OkStatus();
  };
  const absl::Status status = searching_.Run(search, {kLongestSearch});
  if (absl::IsCancelled(status)) return;
  if (status.ok()) {
    for (BackendOffer& offer : *offers | std::views::take(kMaxCards)) AddCard(std::move(offer));
  } else {
    AddCard({backend_, status});
  }
  const std::scoped_lock lock(mutex_);
  is_found_ = true;
  changed_.notify_all();
}

void CardPool::AddCard(BackendOffer offer) {
  std::unique_lock lock(mutex_);
  if (is_closed_) return;
  Card& card = cards_.emplace_back(DeviceInfo{backend_, offer.name, offer.description,
                                              /*is_cpu=*/false, offer.workers, "", offer.identity},
                                   std::move(offer.backend), log_);
  if (!wanted_.empty()) card.device.SetAbsence(StillWaking());
  lock.unlock();
  if (const absl::Status health = card.device.health(); !health.ok()) {
    if (log_ && !absl::IsNotFound(health)) log_(card.device, health);
    return;
  }
  try {
    card.waker = std::thread([this, &card] { KeepAwake(card); });
  } catch (const std::system_error&) {
    card.device.Retire(NoThread());
  }
}

void CardPool::KeepAwake(Card& card) {
  std::unique_lock lock(mutex_);
  for (int failures = 0;;) {
    changed_.wait(
        lock, [&] { return is_closed_ || (is_found_ && card.outcomes.size() < wanted_.size()); });
    if (is_closed_) return;
    const LeafParams kind = wanted_[card.outcomes.size()];
    if (failures == 0) card.device.SetAbsence(StillWaking());
    lock.unlock();
    absl::StatusOr<Speed> speed = absl::AbortedError("there is no memory to test it");
    try {
      speed = card.device.Prepare(kind);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): `speed` says so already.
    }
    if (absl::IsUnimplemented(speed.status())) card.device.SetAbsence(absl::OkStatus());
    lock.lock();
    if (absl::IsAborted(speed.status())) {
      MeetObstacle(card, speed.status(), ++failures, lock);
      continue;
    }
    failures = 0;
    card.obstacle = absl::OkStatus();
    card.outcomes.emplace(kind, speed);
    changed_.notify_all();
    lock.unlock();
    try {
      if (speed.ok()) on_ready_();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it joins later orders.
    }
    lock.lock();
  }
}

void CardPool::MeetObstacle(Card& card, const absl::Status& error, int failures,
                            std::unique_lock<std::mutex>& lock) {
  if (failures == kTriesWaitedFor) {
    const absl::Status obstacle =
        absl::AbortedError(absl::StrCat(error.message(), "; it will be tried again"));
    card.device.SetAbsence(obstacle);
    const absl::Status absence = card.device.availability();
    lock.unlock();
    if (log_ && !absence.ok()) log_(card.device, absence);
    lock.lock();
    card.obstacle = absence.ok() ? obstacle : absence;
    changed_.notify_all();
  }
  changed_.wait_for(lock, kFirstPause * (1 << std::min(failures - 1, kMostDoublings)),
                    [&] { return is_closed_; });
}

void CardPool::StopWaiting() {
  const std::scoped_lock lock(mutex_);
  may_wait_ = false;
  changed_.notify_all();
}

void CardPool::Close() {
  {
    const std::scoped_lock lock(mutex_);
    may_wait_ = false;
    is_closed_ = true;
    changed_.notify_all();
  }
  searching_.Interrupt();
  if (scout_.joinable()) scout_.join();
  for (Card& card : cards_) card.device.Interrupt();
  for (Card& card : cards_) {
    if (card.waker.joinable()) card.waker.join();
  }
}

}  // namespace keygrove
