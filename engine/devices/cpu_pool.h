// The CPU's back ends, with what their self-tests and races have shown.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/devices/device.h"
#include "engine/devices/race.h"
#include "engine/devices/route.h"
#include "engine/schedule/layout.h"
#include "kernels/core/backend.h"

namespace keygrove {

// Thread-safe.
class CpuPool {
 public:
  CpuPool(int threads, const OfferSource& source, const Device::FaultLog& log);

  // The one that all engines for one call share, so that none repeats a self-test.
  static std::shared_ptr<CpuPool> OfProcess();

  // All of them for "cpu" and "auto".
  std::vector<Device*> Named(std::string_view backend) const;

  // Makes the fastest of `candidates` a maker. The others race with it, once `leaves` and those
  // counted before are enough to pay for their self-tests.
  absl::Status AddMaker(Route& route, const std::vector<Device*>& candidates,
                        const WorkLayout& layout, double leaves);
  // Adds the fastest back end as no maker, if one works.
  void AddSecondOpinion(Route& route, const WorkLayout& layout) const;

  // For an order that has started.
  void Count(const WorkLayout& layout, double leaves);

 private:
  struct Kind {
    Race race;
    double leaves = 0;
  };

  std::vector<std::unique_ptr<Device>> devices_;
  std::mutex mutex_;
  std::map<LeafParams, Kind> kinds_;
};

}  // namespace keygrove
