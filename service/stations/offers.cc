#include "service/stations/offers.h"

#include <algorithm>

namespace keygrove {
namespace {

constexpr size_t kMostOffersOfStation = 1024;

auto IsOfferFor(const Seat& seat) {
  return [&](const RegisteredKey& key) { return key.record.device_id() == seat.device_id; };
}

}  // namespace

void Offers::Add(const Seat& seat, RegisteredKey key) {
  const std::scoped_lock lock(mutex_);
  Queue& queue = QueueOf(seat);
  std::erase_if(queue, IsOfferFor(seat));
  if (queue.size() == kMostOffersOfStation) queue.pop_front();
  queue.push_back(std::move(key));
}

std::optional<RegisteredKey> Offers::Find(const Seat& seat) {
  const std::scoped_lock lock(mutex_);
  const Queue& queue = QueueOf(seat);
  const auto found = std::ranges::find_if(queue, IsOfferFor(seat));
  return found == queue.end() ? std::nullopt : std::optional(*found);
}

void Offers::Remove(const Seat& seat) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(QueueOf(seat), IsOfferFor(seat));
}

}  // namespace keygrove
