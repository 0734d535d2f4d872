#include "engine/engine.h"

#include <algorithm>
#include <new>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/cpu_limit.h"
#include "base/status_macros.h"
#include "base/threads/fork_gate.h"
#include "base/threads/stack.h"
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

bool CallerCanWork() { return StackRoom().value_or(0) >= kWorkerStack / 2; }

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

EngineOptions EngineOptions::ForOneCall(uint64_t most_threads) {
  // Counting the CPUs reads the cgroup's files, which can wait until a thread is needed.
  const uint64_t most = most_threads == 0 ? kMaxThreads : most_threads;
  return {.threads = static_cast<int>(std::min<uint64_t>(most, kMaxThreads)),
          .sources = {},
          .for_one_call = true};
}

Engine::Engine(EngineOptions options)
    : threads_(options.threads > 0 ? options.threads : UsableCpuCount()),
      team_(options.team),
      is_for_one_call_(options.for_one_call),
      devices_(is_for_one_call_
                   ? CpuPool::OfProcess()
                   : std::make_shared<CpuPool>(threads_, options.sources.cpu, options.fault_log),
               std::move(options.sources.cuda), std::move(options.sources.cuda_emulated),
               options.fault_log,
               [this] {
                 const std::scoped_lock lock(mutex_);
                 for (const std::shared_ptr<OrderState>& order : orders_) LetCardsJoin(*order);
               }),
      idle_(std::make_unique<Dormitory>()) {
  const std::scoped_lock lock(mutex_);
  if (!is_for_one_call_) StartTeam(threads_);
}

// A team lasts as long as the engine, so no thread waits at a barrier between jobs.
void Engine::StartTeam(int threads) {
  const int more = threads - threads_in_teams_;
  if (more <= 0) return;
  std::unique_ptr<PlainThread>& first = cpu_teams_.emplace_back();
  first = PlainThread::Start([this, more] { team_(more, [this] { Serve(nullptr); }); });
  if (first != nullptr) threads_in_teams_ = threads;
}

void Engine::StaffForOneCall(Route& route, double leaves) {
  // Several times what it takes to start a thread and to join it.
  constexpr double kSecondsForEachThread = 0.25e-3;
  const double seconds = leaves / route.stations.front().speed.leaves_per_second;
  const double paid_for = std::min<double>(seconds / kSecondsForEachThread, route.cpu_threads);
  route.LimitCpuThreads(paid_for < 2 ? 1 : ThreadsUpTo(static_cast<uint64_t>(paid_for)));
  if (route.cpu_threads > 1 || !CallerCanWork()) StartTeam(route.cpu_threads);
}

Engine::~Engine() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    idle_->WakeAll();
  }
  const ForkGate gate = ForkGate::LetGo();
  devices_.Close();
  cpu_teams_.clear();
  for (auto& [card, worker] : workers_) worker.join();
}

absl::StatusOr<std::unique_ptr<Generation>> Engine::Start(Order order) {
  KG_RETURN_IF_ERROR(Validate(order));
  return Start(KeysOf(std::move(order)));
}

absl::StatusOr<std::unique_ptr<Generation>> Engine::Start(std::unique_ptr<const Work> work) {
  KG_ASSIGN_OR_RETURN(Route route,
                      devices_.Choose(work->order(), work->layout(), threads_, Wait::kForFewest));
  devices_.CountStarted(work->order(), work->layout());

  const std::scoped_lock lock(mutex_);
  if (is_for_one_call_) {
    StaffForOneCall(route, WorkOf(work->order(), work->layout()) * Passes(work->order()));
  }
  if (threads_in_teams_ == 0 && !(is_for_one_call_ && CallerCanWork())) {
    return absl::UnavailableError("no thread can be started");
  }
  auto state = std::make_shared<OrderState>(std::move(work), std::move(route));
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
  return devices_.Choose(order, KeyLayout(order), threads_, wait);
}

absl::StatusOr<Estimate> Engine::EstimateFor(const Order& order, Wait wait) {
  KG_RETURN_IF_ERROR(Validate(order));
  const KeyLayout layout(order);
  KG_ASSIGN_OR_RETURN(const Route route, devices_.Choose(order, layout, threads_, wait));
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
  // All keys but the first are checked in lanes, and those of cards while the cards go on.
  constexpr double kShareInLanes = 0.2;
  const double share = order.count == 1 ? 1 : kShareInLanes;
  const bool has_cards = route.CardsAmong(route.makers) != 0;
  seconds = has_cards ? std::max(seconds, kShareInLanes * checks) : seconds + share * checks;
  estimate.duration = absl::Seconds(seconds);
  return estimate;
}

bool Engine::Step(Worker& worker, OrderState& order, std::unique_lock<std::mutex>& lock) {
  try {
    return worker.WorkOnce(order);
  } catch (const std::bad_alloc&) {
    if (!lock.owns_lock()) lock.lock();
    order.End(no_memory_);
    order.keys_changed().notify_all();
    return true;
  }
}

void Engine::Serve(Device* card) {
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
      worked = Step(worker, *order, lock);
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

// Returns what is left of the timeout.
absl::Duration Generation::WorkIfNoThreadDoes(uint64_t index, absl::Duration timeout) {
  if (!engine_.is_for_one_call_) return timeout;
  const ForkGate gate = ForkGate::Hold();
  std::unique_lock lock(engine_.mutex_);
  Worker caller(nullptr, lock, *engine_.idle_);
  const Clock::time_point start = Clock::now();
  const auto left = [&] { return timeout - absl::FromChrono(Clock::now() - start); };
  while (engine_.threads_in_teams_ == 0 && state_->keys_ready() <= index &&
         left() > absl::ZeroDuration() && engine_.Step(caller, *state_, lock)) {
    LettingForksPass(lock, [] {});
  }
  return left();
}

Progress Generation::Await(uint64_t index, absl::Duration timeout) {
  timeout = WorkIfNoThreadDoes(index, timeout);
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
