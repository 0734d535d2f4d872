#include "engine/device_pool.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/cpu_limit.h"
#include "base/status_macros.h"
#include "kernels/cpu/backend.h"

namespace keygrove {
namespace {

constexpr std::string_view kCuda = "cuda";
constexpr std::string_view kCudaEmulated = "cuda-emulated";

// `auto` leaves sleeping cards alone for an order that the CPU finishes sooner than this.
constexpr double kCardWakeSeconds = 0.5;

// A StationSet has 64 bits, and the CPU takes a few.
constexpr size_t kMaxCards = 56;

std::vector<Device*> Pointers(const std::vector<std::unique_ptr<Device>>& devices) {
  std::vector<Device*> pointers(devices.size());
  std::ranges::transform(devices, pointers.begin(), &std::unique_ptr<Device>::get);
  return pointers;
}

void AddMakers(Route& route, const std::vector<Station>& stations) {
  for (const Station& station : stations) {
    route.makers |= Only(route.stations.size());
    route.stations.push_back(station);
  }
}

}  // namespace

DeviceSources DeviceSources::CpuOnly() {
  const auto none = [] { return std::vector<BackendOffer>(); };
  return {&OfferCpuBackends, none, none};
}

DevicePool::DevicePool(int cpu_threads, DeviceSources sources, Device::FaultLog log)
    : cpu_threads_(cpu_threads), sources_(std::move(sources)), log_(std::move(log)) {
  const std::string model = CpuModelName();
  for (BackendOffer& offer : sources_.cpu()) {
    cpu_.push_back(std::make_unique<Device>(
        DeviceInfo{offer.name, offer.name, model, /*is_cpu=*/true, cpu_threads, offer.outrun_by},
        std::move(offer.backend), log_));
  }
}

std::vector<Device*> DevicePool::Cards(std::string_view backend) {
  const std::scoped_lock lock(mutex_);
  const auto [cards, is_new] = cards_.try_emplace(std::string(backend));
  if (is_new) {
    for (BackendOffer& offer : (backend == kCuda ? sources_.cuda : sources_.cuda_emulated)()) {
      if (cards->second.size() == kMaxCards) break;
      cards->second.push_back(std::make_unique<Device>(
          DeviceInfo{cards->first, offer.name, offer.description, /*is_cpu=*/false, offer.streams},
          std::move(offer.backend), log_));
      const absl::Status health = cards->second.back()->health();
      if (log_ && !health.ok() && !absl::IsNotFound(health)) log_(*cards->second.back(), health);
    }
  }
  return Pointers(cards->second);
}

bool DevicePool::CardsAreAwake() {
  const std::scoped_lock lock(mutex_);
  return cards_.contains(kCuda);
}

void DevicePool::AddRivals(Route& route, absl::Span<const Station> others, const LeafParams& leaf) {
  route.stations.insert(route.stations.end(), others.begin(), others.end());
  route.rivals = Only(route.stations.size()) - 1;
  const std::scoped_lock lock(mutex_);
  route.race = &races_[leaf];
}

std::vector<const Device*> DevicePool::TestAll() {
  // The one kind of leaf that every back end has a kernel for.
  const LeafParams leaf = FindParameterSet("LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4")->top().leaf;
  std::vector<const Device*> all;
  for (const std::vector<Device*>& devices : {Pointers(cpu_), Cards(kCuda)}) {
    for (Device* device : devices) {
      device->Prepare(leaf).IgnoreError();  // It shows in health().
      all.push_back(device);
    }
  }
  // Testing the emulator would tie up a card's worth of memory.
  std::ranges::copy(Cards(kCudaEmulated), std::back_inserter(all));
  return all;
}

absl::StatusOr<std::vector<Station>> DevicePool::Prepare(const std::vector<Device*>& devices,
                                                         const WorkLayout& layout,
                                                         int cpu_threads) {
  std::vector<Station> stations;
  std::vector<std::string> reasons;
  std::set<std::string> covered;  // Those that work, or that a working one outruns.
  for (Device* device : devices | std::views::reverse) {
    const DeviceInfo& info = device->info();
    if (covered.contains(info.outrun_by)) {
      covered.insert(info.name);
      continue;
    }
    // Each kind of leaf has its self-test. The costliest, whose speed counts, comes last.
    absl::StatusOr<Speed> speed;
    for (const LeafParams& leaf : layout.leaf_kinds() | std::views::reverse) {
      speed = device->Prepare(leaf);
      if (!speed.ok()) break;
    }
    if (speed.ok()) {
      covered.insert(info.name);
      stations.insert(stations.begin(), {device, *speed, info.is_cpu ? cpu_threads : info.workers});
    } else {
      reasons.insert(reasons.begin(),
                     absl::StrCat(info.name, " is unavailable: ", speed.status().message()));
    }
  }
  if (stations.empty()) return absl::UnavailableError(absl::StrJoin(reasons, "; "));
  std::ranges::sort(stations, std::greater(), &Station::leaves_per_second);
  return stations;
}

absl::StatusOr<Route> DevicePool::Choose(const Order& order, const WorkLayout& layout) {
  const std::string backend = absl::AsciiStrToLower(order.backend);
  Route route;
  route.cpu_threads = order.threads > 0 ? std::min(order.threads, cpu_threads_) : cpu_threads_;
  const auto prepare = [&](const std::vector<Device*>& devices) {
    return Prepare(devices, layout, route.cpu_threads);
  };
  if (backend == kCuda || backend == kCudaEmulated) {
    KG_ASSIGN_OR_RETURN(const std::vector<Station> cards, prepare(Cards(backend)));
    AddMakers(route, cards);
  } else {
    std::vector<Device*> candidates = Pointers(cpu_);
    if (backend != "auto" && backend != "cpu") {
      std::erase_if(candidates, [&](Device* device) { return device->info().backend != backend; });
    }
    if (candidates.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat("unknown back end \"", absl::CHexEscape(order.backend.substr(0, 40)),
                       "\"; use auto, cpu, portable, avx2, sha-ni, avx512, avx512-sha, "
                       "cuda or cuda-emulated"));
    }
    KG_ASSIGN_OR_RETURN(const std::vector<Station> ranked, prepare(candidates));
    AddMakers(route, {ranked.front()});
    // A full verification keeps the others for its second opinion.
    if (ranked.size() > 1 && order.verification != Verification::kFull) {
      AddRivals(route, absl::MakeSpan(ranked).subspan(1), layout.leaf_kinds().front());
    }
  }

  if (backend == "auto" &&
      (CardsAreAwake() || WorkOf(order, layout) * Passes(order) >
                              kCardWakeSeconds * route.LeavesPerSecond(route.makers))) {
    AddMakers(route, prepare(Cards(kCuda)).value_or(std::vector<Station>()));
  }

  if (order.verification == Verification::kFull) {
    std::vector<Device*> others = Pointers(cpu_);
    std::erase(others, route.stations.front().device);
    if (const auto ranked = prepare(others); ranked.ok()) {
      route.stations.push_back(ranked->front());
    }
  }
  return route;
}

}  // namespace keygrove
