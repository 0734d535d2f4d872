#include "engine/devices/device_pool.h"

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
#include "kernels/cpu/driver.h"

namespace keygrove {
namespace {

constexpr std::string_view kCuda = "cuda";
constexpr std::string_view kCudaEmulated = "cuda-emulated";

// `auto` leaves sleeping cards alone for an order that the CPU finishes sooner than this.
constexpr double kCardWakeSeconds = 0.5;

// A machine with no driver says so well within this, and its orders then keep a small window.
constexpr std::chrono::milliseconds kMomentForTheSearch(20);
// The search and a card's waking each have a limit of their own, which ends a wait before this.
constexpr std::chrono::minutes kLongestWaking(5);
// For an estimate under `auto`, which can do without the cards.
constexpr std::chrono::seconds kWaitToMeasure(10);

std::vector<Device*> Pointers(const std::vector<std::unique_ptr<Device>>& devices) {
  std::vector<Device*> pointers(devices.size());
  std::ranges::transform(devices, pointers.begin(), &std::unique_ptr<Device>::get);
  return pointers;
}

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

CardPool::Roll AddCards(Route& route, CardPool& pool, const WorkLayout& layout,
                        CardPool::Until until, std::chrono::milliseconds patience) {
  CardPool::Roll roll = pool.Wake(layout.leaf_kinds(), until, patience);
  for (const Station& card : roll.ready) route.AddMaker(card);
  route.cards = &pool;
  route.cards_are_waking = !roll.is_final;
  return roll;
}

}  // namespace

DeviceSources DeviceSources::CpuOnly() { return {&OfferCpuBackends, nullptr, nullptr}; }

DevicePool::DevicePool(int cpu_threads, DeviceSources sources, const Device::FaultLog& log,
                       const std::function<void()>& on_card_ready)
    : cpu_threads_(cpu_threads),
      cuda_(std::string(kCuda), std::move(sources.cuda), log, on_card_ready),
      emulated_(std::string(kCudaEmulated), std::move(sources.cuda_emulated), log, on_card_ready) {
  const std::string model = CpuModelName();
  for (BackendOffer& offer : sources.cpu()) {
    cpu_.push_back(std::make_unique<Device>(
        DeviceInfo{offer.name, offer.name, model, /*is_cpu=*/true, cpu_threads, offer.outrun_by},
        std::move(offer.backend), log));
  }
}

void DevicePool::StopWaiting() {
  cuda_.StopWaiting();
  emulated_.StopWaiting();
}

void DevicePool::Close() {
  cuda_.Close();
  emulated_.Close();
}

std::vector<const Device*> DevicePool::TestAll(std::chrono::milliseconds patience) {
  using enum CardPool::Until;
  // The one kind of leaf that every back end has a kernel for.
  const LeafParams leaf = FindParameterSet("LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4")->top().leaf;
  std::vector<const Device*> all;
  for (Device* device : Pointers(cpu_)) {
    device->Prepare(leaf).IgnoreError();  // It shows in health().
    all.push_back(device);
  }
  std::ranges::copy(cuda_.Wake({leaf}, kAllAreAwake, patience).all, std::back_inserter(all));
  // Testing the emulator would tie up a card's worth of memory.
  std::ranges::copy(emulated_.Wake({}, kFound, kLongestWaking).all, std::back_inserter(all));
  return all;
}

bool DevicePool::IsWorthRacing(const Order& order, const WorkLayout& layout) {
  const std::scoped_lock lock(mutex_);
  double& leaves = leaves_asked_for_[layout.leaf_kinds().front()];
  leaves += WorkOf(order, layout) * Passes(order);
  return leaves >= kFewestLeavesToRace;
}

absl::Status DevicePool::AddCpu(Route& route, const Order& order, const WorkLayout& layout) {
  const std::string backend = absl::AsciiStrToLower(order.backend);
  std::vector<Device*> candidates = Pointers(cpu_);
  if (backend != "auto" && backend != "cpu") {
    std::erase_if(candidates, [&](Device* device) { return device->info().backend != backend; });
  }
  if (candidates.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown back end \"", absl::CHexEscape(order.backend.substr(0, 40)),
                     "\"; use one of ", absl::StrJoin(BackendNames(), ", ")));
  }
  KG_ASSIGN_OR_RETURN(const std::vector<Station> ranked,
                      Rank(candidates, layout, route.cpu_threads, IsWorthRacing(order, layout)));
  route.AddMaker(ranked.front());
  // The others race with it.
  if (ranked.size() > 1) {
    route.stations.insert(route.stations.end(), ranked.begin() + 1, ranked.end());
    route.rivals = Only(route.stations.size()) - 1;
    const std::scoped_lock lock(mutex_);
    route.race = &races_[layout.leaf_kinds().front()];
  }
  return absl::OkStatus();
}

absl::StatusOr<Route> DevicePool::Choose(const Order& order, const WorkLayout& layout, Wait wait) {
  using enum CardPool::Until;
  const std::string backend = absl::AsciiStrToLower(order.backend);
  const bool for_all = wait == Wait::kForAllCards;
  Route route;
  route.cpu_threads = order.threads > 0 ? std::min(order.threads, cpu_threads_) : cpu_threads_;
  if (backend == kCuda || backend == kCudaEmulated) {
    const CardPool::Roll roll = AddCards(route, backend == kCuda ? cuda_ : emulated_, layout,
                                         for_all ? kAllAreAwake : kOneIsReady, kLongestWaking);
    if (roll.ready.empty()) return absl::UnavailableError(absl::StrJoin(roll.reasons, "; "));
  } else {
    KG_RETURN_IF_ERROR(AddCpu(route, order, layout));
  }

  const bool is_first = !cuda_.was_asked();
  if (backend == "auto" &&
      (!is_first || WorkOf(order, layout) * Passes(order) >
                        kCardWakeSeconds * route.LeavesPerSecond(route.makers))) {
    const auto moment = is_first ? kMomentForTheSearch : std::chrono::milliseconds(0);
    AddCards(route, cuda_, layout, for_all ? kAllAreAwake : kFound,
             for_all ? kWaitToMeasure : moment);
  }

  // The CPU may give a second opinion on what only cards make.
  if (order.verification == Verification::kFull && route.stations.front().is_card()) {
    if (const auto ranked = Rank(Pointers(cpu_), layout, route.cpu_threads, /*tries_all=*/true);
        ranked.ok()) {
      route.stations.push_back(ranked->front());
    }
  }
  return route;
}

std::vector<std::string> BackendNames() {
  std::vector<std::string> names = {"auto", "cpu"};
  for (const InstructionSet& set : InstructionSets()) names.push_back(set.name);
  names.emplace_back(kCuda);
  names.emplace_back(kCudaEmulated);
  return names;
}

}  // namespace keygrove
