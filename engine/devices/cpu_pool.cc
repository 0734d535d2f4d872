#include "engine/devices/cpu_pool.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/cpu_limit.h"
#include "base/status_macros.h"
#include "kernels/cpu/backend.h"

namespace keygrove {
namespace {

// Testing and timing the other back ends takes some 300 leaves, and a better one saves a quarter.
constexpr double kFewestLeavesToRace = 1024;

// Those of the CPU's back ends that pass their self-test, fastest first; an error if none does.
// Unless it `tries_all`, it stops at the first that passes.
absl::StatusOr<std::vector<Station>> Rank(const std::vector<Device*>& devices,
                                          const WorkLayout& layout, int cpu_threads,
                                          bool tries_all) {
  std::vector<Station> stations;
  std::vector<std::string> reasons;
  std::set<std::string> covered;  // Those that work, or that a working one outruns.
  for (Device* device : devices | std::views::reverse) {
    const DeviceInfo& info = device->info();
    if (covered.contains(info.outrun_by)) {
      covered.insert(info.name);
      continue;
    }
    if (!tries_all && !stations.empty()) break;
    // Each kind of leaf has its self-test. The costliest, whose speed counts, comes last.
    absl::StatusOr<Speed> speed;
    for (const LeafParams& leaf : layout.leaf_kinds() | std::views::reverse) {
      speed = device->Prepare(leaf);
      if (!speed.ok()) break;
    }
    if (speed.ok()) {
      covered.insert(info.name);
      stations.insert(stations.begin(), {device, *speed, cpu_threads});
    } else {
      reasons.insert(reasons.begin(),
                     absl::StrCat(info.name, " is unavailable: ", speed.status().message()));
    }
  }
  if (stations.empty()) return absl::UnavailableError(absl::StrJoin(reasons, "; "));
  std::ranges::sort(stations, std::greater(), &Station::leaves_per_second);
  return stations;
}

}  // namespace

CpuPool::CpuPool(int threads, const OfferSource& source, const Device::FaultLog& log) {
  const std::string model = CpuModelName();
  for (BackendOffer& offer : source()) {
    devices_.push_back(std::make_unique<Device>(
        DeviceInfo{offer.name, offer.name, model, /*is_cpu=*/true, threads, offer.outrun_by},
        std::move(offer.backend), log));
  }
}

std::shared_ptr<CpuPool> CpuPool::OfProcess() {
  static const auto* const kPool =
      new std::shared_ptr(std::make_shared<CpuPool>(/*threads=*/1, &OfferCpuBackends, nullptr));
  return *kPool;
}

std::vector<Device*> CpuPool::Named(std::string_view backend) const {
  std::vector<Device*> named;
  for (const std::unique_ptr<Device>& device : devices_) {
    if (backend == "auto" || backend == "cpu" || backend == device->info().backend) {
      named.push_back(device.get());
    }
  }
  return named;
}

absl::Status CpuPool::AddMaker(Route& route, const std::vector<Device*>& candidates,
                               const WorkLayout& layout, double leaves) {
  std::unique_lock lock(mutex_);
  Kind& kind = kinds_[layout.leaf_kinds().front()];
  const bool is_worth_racing = kind.leaves + leaves >= kFewestLeavesToRace;
  lock.unlock();
  KG_ASSIGN_OR_RETURN(const std::vector<Station> ranked,
                      Rank(candidates, layout, route.cpu_threads, is_worth_racing));
  route.AddMaker(ranked.front());
  if (ranked.size() > 1) {
    route.stations.insert(route.stations.end(), ranked.begin() + 1, ranked.end());
    route.rivals = Only(route.stations.size()) - 1;
    route.race = &kind.race;
  }
  return absl::OkStatus();
}

void CpuPool::AddSecondOpinion(Route& route, const WorkLayout& layout) const {
  const auto ranked = Rank(Named("cpu"), layout, route.cpu_threads, /*tries_all=*/true);
  if (ranked.ok()) route.stations.push_back(ranked->front());
}

void CpuPool::Count(const WorkLayout& layout, double leaves) {
  const std::scoped_lock lock(mutex_);
  kinds_[layout.leaf_kinds().front()].leaves += leaves;
}

}  // namespace keygrove
