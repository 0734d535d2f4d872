// The machine's devices, and the choice among them for an order.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/device.h"
#include "engine/key_layout.h"
#include "engine/order.h"
#include "engine/race.h"
#include "engine/route.h"
#include "kernels/core/backend.h"

namespace keygrove {

// Where devices come from. Tests put faulty ones here.
struct DeviceSources {
  // Only //engine has this; //engine:core links no CUDA.
  static DeviceSources ThisMachine();
  static DeviceSources CpuOnly();

  std::function<std::vector<BackendOffer>()> cpu;
  std::function<std::vector<BackendOffer>()> cuda;
  std::function<std::vector<BackendOffer>()> cuda_emulated;
};

// Thread-safe.
class DevicePool {
 public:
  DevicePool(int cpu_threads, DeviceSources sources, Device::FaultLog log);

  // All devices, available or not; the real ones after a self-test.
  std::vector<const Device*> TestAll();

  // A back end named outright is used or refused with Unavailable, never swapped.
  absl::StatusOr<Route> Choose(const Order& order, const WorkLayout& layout);

 private:
  // Waking a GPU driver takes a good part of a second, so cards are looked for on first need.
  std::vector<Device*> Cards(std::string_view backend);
  bool CardsAreAwake();

  // Lets the other CPU back ends compete with the route's only station.
  void AddRivals(Route& route, absl::Span<const Station> others, const LeafParams& leaf);

  // Those that pass their self-test, fastest first; an error if none does.
  static absl::StatusOr<std::vector<Station>> Prepare(const std::vector<Device*>& devices,
                                                      const WorkLayout& layout, int cpu_threads);

  const int cpu_threads_;
  const DeviceSources sources_;
  const Device::FaultLog log_;
  std::vector<std::unique_ptr<Device>> cpu_;

  std::mutex mutex_;
  std::map<std::string, std::vector<std::unique_ptr<Device>>, std::less<>> cards_;
  std::map<LeafParams, Race> races_;
};

}  // namespace keygrove
