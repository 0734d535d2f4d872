// The machine's devices, and the choice among them for an order.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/devices/card_pool.h"
#include "engine/devices/cpu_pool.h"
#include "engine/devices/device.h"
#include "engine/devices/route.h"
#include "engine/order.h"
#include "engine/plans/key_layout.h"
#include "kernels/core/backend.h"

namespace keygrove {

// Where devices come from. Tests put faulty ones here.
struct DeviceSources {
  // Only //engine has this; //engine:core links no CUDA.
  static DeviceSources ThisMachine();
  static DeviceSources CpuOnly();

  OfferSource cpu;
  // These may be null, and may never return. So they must own all that they touch.
  OfferSource cuda;
  OfferSource cuda_emulated;
};

// Whether a route waits for all cards, as a measurement must, or for as few as the order can do
// with.
enum class Wait : uint8_t { kForFewest, kForAllCards };

// Thread-safe.
class DevicePool {
 public:
  // `on_card_ready` is as in CardPool.
  DevicePool(std::shared_ptr<CpuPool> cpu, OfferSource cuda, OfferSource cuda_emulated,
             const Device::FaultLog& log, const std::function<void()>& on_card_ready);

  // All devices, available or not; the real ones after a self-test, if that is over in time.
  std::vector<const Device*> TestAll(std::chrono::milliseconds patience);

  // A back end named outright is used or refused with Unavailable, never swapped.
  absl::StatusOr<Route> Choose(const Order& order, const WorkLayout& layout, int cpu_threads,
                               Wait wait);
  void CountStarted(const Order& order, const WorkLayout& layout);

  // As in CardPool.
  void StopWaiting();
  void Close();

 private:
  absl::Status AddCpu(Route& route, const Order& order, const WorkLayout& layout);

  const std::shared_ptr<CpuPool> cpu_;
  CardPool cuda_;
  CardPool emulated_;
};

// All that an order may name, whether or not this machine has them.
std::vector<std::string> BackendNames();

}  // namespace keygrove
