// Finds the cards of one back end and wakes them side by side, on threads of its own. A driver can
// take seconds for that, or never answer, so no caller has to wait for it.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/devices/device.h"
#include "engine/devices/route.h"
#include "kernels/core/guarded_thread.h"

namespace keygrove {

using OfferSource = std::function<std::vector<BackendOffer>()>;

// Thread-safe.
class CardPool {
 public:
  // How the cards stand for some kinds of leaf.
  struct Roll {
    std::vector<Station> ready;  // With their speeds for the first kind.
    std::vector<const Device*> all;
    std::vector<std::string> reasons;  // Why each of the others is not ready.
    bool is_final = false;             // No card is still waking.
  };

  enum class Until : uint8_t { kFound, kOneIsReady, kAllAreAwake };

  // `source` may be null. `on_ready` is called, under no lock, when a card has passed a self-test.
  CardPool(std::string backend, OfferSource source, Device::FaultLog log,
           std::function<void()> on_ready);
  ~CardPool() { Close(); }

  bool was_asked() const;

  // Has each card test itself on these kinds of leaf, and waits for that as long as it is told to.
  Roll Wake(absl::Span<const LeafParams> kinds, Until until, std::chrono::milliseconds patience);
  Roll RollFor(absl::Span<const LeafParams> kinds) const;

  // From now on Wake does not wait.
  void StopWaiting();
  // Also interrupts the cards' calls, and ends the pool's threads.
  void Close();

 private:
  struct Card {
    Card(DeviceInfo info, absl::StatusOr<std::unique_ptr<Backend>> backend, Device::FaultLog log)
        : device(std::move(info), std::move(backend), std::move(log)) {}

    Device device;
    std::map<LeafParams, absl::StatusOr<Speed>> outcomes;
    absl::Status obstacle;  // A passing error that has outlasted the first few tries.
    std::thread waker;
  };

  void Search();
  void AddCard(BackendOffer offer);
  void KeepAwake(Card& card);
  void MeetObstacle(Card& card, const absl::Status& error, int failures,
                    std::unique_lock<std::mutex>& lock);
  Roll CallRoll(absl::Span<const LeafParams> kinds) const;

  const std::string backend_;
  const OfferSource source_;
  const Device::FaultLog log_;
  const std::function<void()> on_ready_;
  const Device unanswered_;  // Stands for all cards until the search ends.
  GuardedThread searching_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<LeafParams> wanted_;
  mutable std::deque<Card> cards_;
  bool was_asked_ = false;
  bool is_found_ = false;
  bool may_wait_ = true;
  bool is_closed_ = false;
  std::thread scout_;
};

}  // namespace keygrove
