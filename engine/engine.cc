#include "engine/engine.h"

#include <algorithm>
#include <new>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/cpu_limit.h"
#include "base/status_macros.h"
#include "base/threads/fork_gate.h"
#include "engine/devices/self_test.h"
#include "engine/plans/key_plan.h"
#include "engine/plans/sample_check.h"
#include "engine/schedule/order_state.h"
#include "engine/schedule/worker.h"

namespace keygrove {
namespace {

// The plain scheme computes each tree's sample, and a leaf's worth for each link between trees.
double CheckSeconds(const KeyLayout& layout) {
  const TreeSpec tree = SelfTestTree(layout.leaf_kinds().front());
  PlainSubtree(tree, {0, 0});  // The first use of a hash sets OpenSSL up.
  const Clock::time_point start = Clock::now();
  PlainSubtree(tree, {0, 0});
  const std::chrono::duration<double> leaf = Clock::now() - start;
  double leaves = 0;
  for (const WorkLayout::Tree& each : layout.trees()) {
    leaves += each.weight * (SampleSize(each.params) + (each.route.empty() ? 0 : 1));
  }
  return leaf.count() * leaves;
}

// `wait` has the engine's lock. The gate is taken again without it, since its holders need it.
void LettingForksPass(std::unique_lock<std::mutex>& lock, absl::FunctionRef<void()> wait) {
  if (!HasForkGate()) {
    wait();
    return;
  }
  {
    const ForkGate gate = ForkGate::LetGo();
    wait();
    lock.unlock();
  }
  lock.lock();
}

}  // namespace

Engine::Engine(EngineOptions options)
    : threads_(options.threads > 0 ? options.threads : UsableCpuCount()),
      devices_(threads_, std::move(options.sources), options.fault_log,
               [this] {
                 const std::scoped_lock lock(mutex_);
                 for (const std::shared_ptr<OrderState>& order : orders_) LetCardsJoin(*order);
               }),
      idle_(std::make_unique<Dormitory>()) {
  // The team lasts as long as the engine, so no thread waits at a barrier between jobs.
  cpu_team_ = PlainThread::Start(
      [this, team = options.team] { team(threads_, [this] { Serve(nullptr); }); });
}

Engine::~Engine() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    idle_->WakeAll();
  }
  const ForkGate gate = ForkGate::LetGo();
  devices_.Close();
  cpu_team_.reset();
  for (auto& [card, worker] : workers_) worker.join();
}

absl::StatusOr<std::unique_ptr<Generation>> Engine::Start(Order order) {
  KG_RETURN_IF_ERROR(Validate(order));
  return Start(KeysOf(std::move(order)));
}

absl::StatusOr<std::unique_ptr<Generation>> Engine::Start(std::unique_ptr<const Work> work) {
  if (cpu_team_ == nullptr) return absl::UnavailableError("no thread can be started");
  KG_ASSIGN_OR_RETURN(Route route,
                      devices_.Choose(work->order(), work->layout(), Wait::kForFewest));
  auto state = std::make_shared<OrderState>(std::move(work), std::move(route));

  const std::scoped_lock lock(mutex_);
  for (const Station& station : state->route().stations) {
    if (station.is_card() && !StartWorkers(*station.device)) {
      return absl::ResourceExhaustedError("no thread can be started for a card");
    }
  }
  orders_.push_front(state);
  LetCardsJoin(*state);  // One may have woken since the route was chosen.
  idle_->WakeFor(*state);
  return std::make_unique<Generation>(*this, std::move(state));
}

bool Engine::StartWorkers(Device& card) {
  try {
    while (std::cmp_less(workers_.count(&card), card.info().workers)) {
      workers_.emplace(&card, [this, &card] { Serve(&card); });
    }
    return true;
  } catch (const std::system_error&) {
    return workers_.contains(&card);
  }
}

void Engine::LetCardsJoin(OrderState& order) {
  const CardPool* pool = order.route().cards;
  if (stopping_ || pool == nullptr) return;
  const size_t before = order.route().stations.size();
  for (const Station& card : pool->RollFor(order.layout().leaf_kinds()).ready) {
    if (StartWorkers(*card.device)) order.Join(card);
  }
  if (order.route().stations.size() > before) idle_->WakeAll();
}

absl::StatusOr<Route> Engine::RouteFor(const Order& order, Wait wait) {
  KG_RETURN_IF_ERROR(Validate(order));
  return devices_.Choose(order, KeyLayout(order), wait);
}

absl::StatusOr<Estimate> Engine::EstimateFor(const Order& order, Wait wait) {
  KG_RETURN_IF_ERROR(Validate(order));
  const KeyLayout layout(order);
  KG_ASSIGN_OR_RETURN(const Route route, devices_.Choose(order, layout, wait));
  Estimate estimate = {.duration = {}, .devices = {}, .threads = route.cpu_threads};
  for (const Station* station : route.Members(route.makers)) {
    estimate.devices.push_back(station->device->info().name);
  }
  const double leaves = WorkOf(order, layout);
  double seconds = leaves / route.LeavesPerSecond(route.makers);
  if (const auto makers = route.Members(route.makers); makers.size() == 1) {
    const Speed& speed = makers.front()->speed;
    const double alone = static_cast<double>(order.count % speed.shape.keys_abreast) /
                         static_cast<double>(order.count);
    seconds *= alone + (1 - alone) / speed.gain_abreast;
  }
  if (order.verification == Verification::kFull) {
    seconds += seconds * route.LeavesPerSecond(route.makers) /
               route.LeavesPerSecond(route.SecondOpinion(route.makers, leaves));
  }
  const uint64_t checks_per_thread = (order.count + estimate.threads - 1) / estimate.threads;
  const double checks = CheckSeconds(layout) * static_cast<double>(checks_per_thread);
  // Cards' keys are checked in lanes, and while the cards go on.
  constexpr double kShareInLanes = 0.2;
  const bool in_lanes = route.CardsAmong(route.makers) != 0;
  seconds = in_lanes ? std::max(seconds, kShareInLanes * checks) : seconds + checks;
  estimate.duration = absl::Seconds(seconds);
  return estimate;
}

void Engine::Serve(Device* card) {
  // Made now, because there will be no memory for it when it is needed.
  const absl::Status no_memory = absl::ResourceExhaustedError("there is no memory for the keys");
  const ForkGate gate = ForkGate::Hold();
  std::unique_lock lock(mutex_);
  Worker worker(card, lock, *idle_);
  while (!stopping_) {
    orders_.remove_if([](const auto& order) { return order->ended(); });
    bool worked = false;
    bool must_watch = false;
    for (size_t turns = orders_.size(); turns > 0 && !worked; --turns) {
      const std::shared_ptr<OrderState> order = orders_.front();
      orders_.splice(orders_.end(), orders_, orders_.begin());
      try {
        worked = worker.WorkOnce(*order);
      } catch (const std::bad_alloc&) {
        if (!lock.owns_lock()) lock.lock();
        order->End(no_memory);
        order->keys_changed().notify_all();
        worked = true;
      }
      must_watch = must_watch || (!order->ended() && order->needs_watching());
    }
    LettingForksPass(lock, [&] {
      if (!worked) idle_->Sleep(card, must_watch, lock);
    });
  }
}

Generation::Generation(Engine& engine, std::shared_ptr<OrderState> state)
    : engine_(engine), state_(std::move(state)) {}

Generation::~Generation() {
  const std::scoped_lock lock(engine_.mutex_);
  state_->Cancel();
  engine_.orders_.remove(state_);
}

Progress Generation::Await(uint64_t index, absl::Duration timeout) {
  const ForkGate gate = ForkGate::LetGo();
  std::unique_lock lock(engine_.mutex_);
  const auto entry = state_->awaited().insert(index);
  const absl::Cleanup leave = [&] { state_->awaited().erase(entry); };
  state_->keys_changed().wait_for(lock, absl::ToChronoNanoseconds(timeout), [&] {
    state_->Review();
    return state_->ended() || state_->keys_ready() > index;
  });
  return state_->progress();
}

Progress Generation::AwaitSeveral(uint64_t first, uint64_t most, absl::Duration timeout) {
  // Each message costs an encapsulation, a check of its caller's rights and some syncs.
  constexpr absl::Duration kGathering = absl::Milliseconds(100);
  const Progress progress = Await(first, timeout);
  // Work goes on in the other half of the window while these keys are sealed.
  const uint64_t end = std::min(first + std::min(most, progress.window / 2), progress.keys_total);
  const bool more_may_come = progress.keys_ready > first && progress.keys_ready < end;
  return more_may_come ? Await(end - 1, kGathering) : progress;
}

std::vector<std::shared_ptr<const GeneratedKey>> Generation::TakeKeys(uint64_t first, size_t most) {
  const OrderState::Products products = Take(first, most);
  std::vector<std::shared_ptr<const GeneratedKey>> keys;
  keys.reserve(products.size());
  for (const std::shared_ptr<Product>& product : products) {
    keys.emplace_back(product, &std::get<GeneratedKey>(*product));
  }
  return keys;
}

std::vector<std::shared_ptr<Product>> Generation::Take(uint64_t first, size_t most) {
  const std::scoped_lock lock(engine_.mutex_);
  return state_->Forget(first, first + most);
}

void Generation::Release(uint64_t count) {
  std::unique_lock lock(engine_.mutex_);
  const OrderState::Products released = state_->Release(count);
  engine_.idle_->WakeFor(*state_);
  lock.unlock();
}

void Generation::Cancel() {
  const std::scoped_lock lock(engine_.mutex_);
  state_->Cancel();
  state_->keys_changed().notify_all();
}

int ThreadsUpTo(uint64_t most) {
  const uint64_t cpus = std::min(UsableCpuCount(), kMaxThreads);
  return static_cast<int>(most == 0 ? cpus : std::min(most, cpus));
}

absl::StatusOr<GeneratedKey> TakeFirstKey(Generation& generation,
                                          absl::FunctionRef<absl::Status(double)> report) {
  while (true) {
    const Progress progress = generation.Await(0, absl::Milliseconds(100));
    KG_RETURN_IF_ERROR(progress.status);
    if (progress.keys_ready > 0) break;
    KG_RETURN_IF_ERROR(report(std::clamp(progress.fraction_done, 0.0, 1.0)));
  }
  return std::move(std::get<GeneratedKey>(*generation.Take(0, 1).front()));
}

}  // namespace keygrove
