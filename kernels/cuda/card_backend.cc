#include "kernels/cuda/card_backend.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/log/check.h"
#include "base/secret.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

using Pipelines = std::vector<std::shared_ptr<Pipeline>>;

// At a stop, a parcel on the card gets this long to finish and to wipe its seeds there.
constexpr std::chrono::seconds kTimeToFinish(1);

// A hung card may still write to its buffers, and freeing any of them would never return.
void KeepForever(Pipelines pipelines) {
  static std::mutex mutex;
  static auto* const kKept = new Pipelines;
  const std::scoped_lock lock(mutex);
  std::ranges::move(pipelines, std::back_inserter(*kKept));
}

// The result of a call on `thread`, kept where a call that is left behind can still write it.
template <class Result, class Call>
absl::StatusOr<Result> Ask(GuardedThread& thread, Patience patience, const Call& call) {
  const auto result = std::make_shared<Result>();
  const auto store = [result, call]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(*result, call());
    return absl::OkStatus();
  };
  KG_RETURN_IF_ERROR(thread.Run(store, patience));
  return std::move(*result);
}

// Asking about a kernel loads it, so that no launch has to.
absl::StatusOr<CardKernels> LoadKernels(CardDriver& driver, int card, const LeafParams& params) {
  using enum KernelKind;
  std::map<KernelKind, std::vector<uint32_t>> threads;
  for (const KernelKind kind :
       {kChains, kLeaves, kAbreast, kLTrees, kParents, kSign, kPick, kCeiling}) {
    for (std::vector<uint32_t>& variants = threads[kind];;) {
      KG_ASSIGN_OR_RETURN(const uint32_t resident,
                          driver.ResidentThreads(card, kind, params, variants.size()));
      if (resident == 0) break;
      variants.push_back(std::min(resident, ParcelLayout::kMaxLeaves));
    }
  }
  return CardKernels{.alone = {threads[kLeaves]},
                     .abreast = {threads[kAbreast]},
                     // GMSS's seeds, one for each leaf, must fit a parcel's input.
                     .max_leaves = ParcelLayout::kMaxLeaves / (HasSeedPerLeaf(params) ? 8 : 1),
                     .has_chains = !threads[kChains].empty() && !IsFors(params),
                     .has_l_trees = !threads[kLTrees].empty(),
                     .ceiling_threads = threads[kCeiling].empty() ? 0 : threads[kCeiling].front()};
}

}  // namespace

CardBackend::CardBackend(std::shared_ptr<CardDriver> driver, int card, CardTimeouts timeouts)
    : driver_(std::move(driver)), card_(card), timeouts_(timeouts) {}

CardBackend::~CardBackend() {
  if (idle_.empty()) return;
  const auto pipelines = std::make_shared<Pipelines>();
  for (Slot& slot : slots_) pipelines->push_back(std::move(slot.pipeline));
  const bool is_sound = fault_.ok() || absl::IsCancelled(fault_);
  const auto release = [pipelines] {
    pipelines->clear();
    return absl::OkStatus();
  };
  if (!is_sound || GuardedThread::AnyLeftBehind()) {
    KeepForever(std::move(*pipelines));
  } else {
    GuardedThread().Run(release, {2 * kTimeToFinish}).IgnoreError();
  }
}

absl::StatusOr<BatchShape> CardBackend::ShapeFor(const LeafParams& params) {
  KG_ASSIGN_OR_RETURN(const CardKernels kernels, KernelsFor(params));
  return kernels.shape();
}

absl::StatusOr<CardKernels> CardBackend::KernelsFor(const LeafParams& params) {
  std::unique_lock lock(mutex_);
  KG_RETURN_IF_ERROR(fault_);
  if (const auto known = kernels_.find(params); known != kernels_.end()) return known->second;
  lock.unlock();

  const std::scoped_lock waking(waking_mutex_);
  if (slots_.front().pipeline == nullptr) KG_RETURN_IF_ERROR(OpenPipelines());
  const auto load = [driver = driver_, card = card_, params] {
    return LoadKernels(*driver, card, params);
  };
  KG_ASSIGN_OR_RETURN(const auto kernels,
                      Ask<CardKernels>(waking_thread_, {timeouts_.waking}, load));
  lock.lock();
  return kernels_.try_emplace(params, kernels).first->second;
}

absl::Status CardBackend::OpenPipelines() {
  const auto open = [driver = driver_, card = card_,
                     timeout = timeouts_.launch]() -> absl::StatusOr<Pipelines> {
    Pipelines opened(kStreams);
    for (std::shared_ptr<Pipeline>& pipeline : opened) {
      KG_ASSIGN_OR_RETURN(std::unique_ptr<CardStream> stream, driver->OpenStream(card));
      KG_ASSIGN_OR_RETURN(pipeline, Pipeline::Create(std::move(stream), timeout));
    }
    return opened;
  };
  KG_ASSIGN_OR_RETURN(const auto pipelines,
                      Ask<Pipelines>(waking_thread_, {timeouts_.waking}, open));
  const std::scoped_lock lock(mutex_);
  for (int i = 0; i < kWorkers; ++i) {
    Slot& slot = slots_.at(i);
    slot.pipeline = pipelines[i % kStreams];
    slot.number = i / kStreams;
    idle_.push_back(&slot);
  }
  return absl::OkStatus();
}

absl::Status CardBackend::WithSlot(absl::FunctionRef<absl::Status(Slot&)> use) {
  std::unique_lock lock(mutex_);
  slot_returned_.wait(lock, [&] { return !idle_.empty(); });
  KG_RETURN_IF_ERROR(fault_);
  Slot& slot = *idle_.front();
  idle_.pop_front();
  lock.unlock();

  const absl::Cleanup give_back = [&] {
    if (!lock.owns_lock()) lock.lock();
    idle_.push_back(&slot);
    slot_returned_.notify_all();
  };
  absl::Status status = use(slot);
  // What might pass while a card wakes does not once it has work in hand.
  if (absl::IsAborted(status)) status = absl::UnavailableError(status.message());
  lock.lock();
  fault_.Update(status);
  return status;
}

Patience CardBackend::ForWork(std::chrono::microseconds awake) const {
  return {timeouts_.call, kTimeToFinish, awake};
}

absl::StatusOr<std::vector<SubtreeResult>> CardBackend::Compute(const LeafParams& params,
                                                                absl::Span<const SubtreeJob> jobs) {
  KG_ASSIGN_OR_RETURN(const CardKernels kernels, KernelsFor(params));
  if (kernels.shape().lanes == 0) return NoKernel();
  KG_ASSIGN_OR_RETURN(const std::vector<Parcel> parcels,
                      Parcel::Split(params, jobs, kernels.shape()));
  std::vector<SubtreeResult> results(jobs.size());
  for (const Parcel& parcel : parcels) {
    KG_RETURN_IF_ERROR(WithSlot([&](Slot& slot) -> absl::Status {
      const ParcelLayout& layout = parcel.layout();
      uint8_t* input = slot.pipeline->input(slot.number);
      const absl::Cleanup wipe = [&] { Wipe(input, layout.secret_bytes()); };
      parcel.Pack(input);
      const auto compute = [pipeline = slot.pipeline, number = slot.number, layout, kernels] {
        return pipeline->Compute(number, layout, kernels);
      };
      KG_RETURN_IF_ERROR(slot.thread.Run(compute, ForWork(TimeToStayAwake(layout, kernels))));
      parcel.Unpack(slot.pipeline->output(slot.number), absl::MakeSpan(results));
      return absl::OkStatus();
    }));
  }
  return results;
}

absl::StatusOr<CardBackend::CeilingRun> CardBackend::RunCeiling(const LeafParams& params,
                                                                uint32_t steps) {
  KG_ASSIGN_OR_RETURN(const CardKernels kernels, KernelsFor(params));
  if (kernels.shape().lanes == 0) return NoKernel();
  CeilingRun run = {.threads = kernels.ceiling_threads, .seconds = 0, .last_value = {}};
  KG_RETURN_IF_ERROR(WithSlot([&](Slot& slot) -> absl::Status {
    const auto time = [pipeline = slot.pipeline, number = slot.number, hash = params.hash,
                       threads = run.threads,
                       steps] { return pipeline->RunCeiling(number, hash, threads, steps); };
    KG_ASSIGN_OR_RETURN(run.seconds, Ask<double>(slot.thread, ForWork({}), time));
    run.last_value = NodeFrom({slot.pipeline->output(slot.number), sizeof(DeviceNode)});
    return absl::OkStatus();
  }));
  return run;
}

absl::StatusOr<double> CardBackend::MeasureCeiling(const LeafParams& params) {
  constexpr uint32_t kSteps = 4096;
  KG_ASSIGN_OR_RETURN(const CeilingRun run, RunCeiling(params, kSteps));
  return static_cast<double>(run.threads) * kSteps / run.seconds;
}

uint32_t CardBackend::CountVariants(const LeafParams& params, bool abreast) {
  const std::scoped_lock lock(mutex_);
  return VariantsOf(params, abreast).resident_threads.size();
}

void CardBackend::UseVariant(const LeafParams& params, bool abreast, uint32_t variant) {
  const std::scoped_lock lock(mutex_);
  CardKernels::Variants& variants = VariantsOf(params, abreast);
  CHECK_LT(variant, variants.resident_threads.size());
  variants.in_use = variant;
}

CardKernels::Variants& CardBackend::VariantsOf(const LeafParams& params, bool abreast) {
  CardKernels& kernels = kernels_.at(params);
  return abreast ? kernels.abreast : kernels.alone;
}

void CardBackend::Interrupt() {
  waking_thread_.Interrupt();
  for (Slot& slot : slots_) slot.thread.Interrupt();
}

}  // namespace keygrove
