#include "engine/devices/device_pool.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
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

DevicePool::DevicePool(std::shared_ptr<CpuPool> cpu, OfferSource cuda, OfferSource cuda_emulated,
                       const Device::FaultLog& log, const std::function<void()>& on_card_ready)
    : cpu_(std::move(cpu)),
      cuda_(std::string(kCuda), std::move(cuda), log, on_card_ready),
      emulated_(std::string(kCudaEmulated), std::move(cuda_emulated), log, on_card_ready) {}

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
  for (Device* device : cpu_->Named("cpu")) {
    device->Prepare(leaf).IgnoreError();  // It shows in health().
    all.push_back(device);
  }
  std::ranges::copy(cuda_.Wake({leaf}, kAllAreAwake, patience).all, std::back_inserter(all));
  // Testing the emulator would tie up a card's worth of memory.
  std::ranges::copy(emulated_.Wake({}, kFound, kLongestWaking).all, std::back_inserter(all));
  return all;
}

void DevicePool::CountStarted(const Order& order, const WorkLayout& layout) {
  cpu_->Count(layout, WorkOf(order, layout) * Passes(order));
}

absl::Status DevicePool::AddCpu(Route& route, const Order& order, const WorkLayout& layout) {
  const std::string backend = absl::AsciiStrToLower(order.backend);
  const std::vector<Device*> candidates = cpu_->Named(backend);
  if (candidates.empty() && std::ranges::count(kInstructionSetNames, backend) > 0) {
    return absl::UnavailableError(
        absl::StrCat(backend, " is unavailable: it is for another kind of CPU"));
  }
  if (candidates.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown back end \"", absl::CHexEscape(order.backend.substr(0, 40)),
                     "\"; use one of ", absl::StrJoin(BackendNames(), ", ")));
  }
  return cpu_->AddMaker(route, candidates, layout, WorkOf(order, layout) * Passes(order));
}

absl::StatusOr<Route> DevicePool::Choose(const Order& order, const WorkLayout& layout,
                                         int cpu_threads, Wait wait) {
  using enum CardPool::Until;
  const std::string backend = absl::AsciiStrToLower(order.backend);
  const bool for_all = wait == Wait::kForAllCards;
  Route route;
  route.cpu_threads = order.threads > 0 ? std::min(order.threads, cpu_threads) : cpu_threads;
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
    cpu_->AddSecondOpinion(route, layout);
  }
  return route;
}

std::vector<std::string> BackendNames() {
  std::vector<std::string> names = {"auto", "cpu"};
  std::ranges::copy(kInstructionSetNames, std::back_inserter(names));
  names.emplace_back(kCuda);
  names.emplace_back(kCudaEmulated);
  return names;
}

}  // namespace keygrove
