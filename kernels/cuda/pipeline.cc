#include "kernels/cuda/pipeline.h"

#include <algorithm>
#include <bit>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr uint32_t kMaxChainEnds = 1 << 19;

constexpr size_t BlocksFor(size_t items, size_t in_block) {
  return (items + in_block - 1) / in_block;
}

}  // namespace

BatchShape CardKernels::shape() const {
  if (alone.resident_threads.empty()) return {};
  return {std::min(alone.resident_threads[alone.in_use], max_leaves), max_leaves,
          abreast.resident_threads.empty() ? 1 : static_cast<int>(kWarpSize)};
}

std::chrono::microseconds TimeToStayAwake(const ParcelLayout& parcel, const CardKernels& kernels) {
  return std::chrono::microseconds(AreFewLeaves(parcel.leaves, kernels.shape()) ? 2000 : 0);
}

Pipeline::Pipeline(std::unique_ptr<CardStream> stream, std::chrono::milliseconds timeout)
    : stream_(std::move(stream)), timeout_(timeout) {}

template <class T>
absl::Status Pipeline::Allocate(Memory memory, T*& array, size_t size) {
  KG_ASSIGN_OR_RETURN(void* address, stream_->Allocate(memory, size * sizeof(T)));
  array = static_cast<T*>(address);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Pipeline>> Pipeline::Create(std::unique_ptr<CardStream> stream,
                                                           std::chrono::milliseconds timeout) {
  using enum Memory;
  constexpr size_t kInputBytes = ParcelLayout::kMaxInputBytes;
  constexpr size_t kOutputBytes = ParcelLayout::kMaxOutputBytes;
  std::unique_ptr<Pipeline> self(new Pipeline(std::move(stream), timeout));
  KG_RETURN_IF_ERROR(self->Allocate(kDevice, self->input_, kInputBytes));
  KG_RETURN_IF_ERROR(self->Allocate(kDevice, self->chain_ends_, kMaxChainEnds));
  KG_RETURN_IF_ERROR(self->Allocate(kDevice, self->nodes_, ParcelLayout::kMaxNodes));
  KG_RETURN_IF_ERROR(self->Allocate(kDevice, self->packed_, kOutputBytes / sizeof(PackedWord)));
  for (int slot = 0; slot < kSlots; ++slot) {
    KG_RETURN_IF_ERROR(self->Allocate(kPinned, self->inputs_.at(slot), kInputBytes));
    KG_RETURN_IF_ERROR(self->Allocate(kPinned, self->outputs_.at(slot), kOutputBytes));
  }
  return self;
}

absl::Status Pipeline::Compute(int slot, const ParcelLayout& parcel, const CardKernels& kernels) {
  std::unique_lock lock(queuing_);
  absl::Status status = Queue(slot, parcel, kernels);
  // Chain ends and nodes are public; the seeds are the only secret in memory.
  status.Update(stream_->Zero(input_, parcel.secret_bytes()));
  status.Update(stream_->SetMark(slot));
  lock.unlock();
  status.Update(Await(slot, TimeToStayAwake(parcel, kernels)));
  return status;
}

absl::Status Pipeline::Queue(int slot, const ParcelLayout& parcel, const CardKernels& kernels) {
  KG_RETURN_IF_ERROR(stream_->CopyToDevice(input_, inputs_.at(slot), parcel.input_bytes()));
  LaunchArgs args = parcel.ArgsFor(input_);
  args.nodes = {nodes_, ParcelLayout::kMaxNodes};
  args.packed = {packed_, static_cast<uint32_t>(parcel.output_bytes() / sizeof(PackedWord))};
  KG_RETURN_IF_ERROR(QueueLeaves(args, parcel.abreast, kernels));
  for (args.level = 1; args.level <= parcel.height; args.level += kLevelsInBlock) {
    KG_RETURN_IF_ERROR(Launch(KernelKind::kParents, args, parcel.leaves >> args.level,
                              std::min(kLevelsInBlock, parcel.height + 1 - args.level)));
  }
  if (parcel.signings > 0) {
    KG_RETURN_IF_ERROR(Launch(KernelKind::kSign, args, parcel.signings * parcel.params.chains));
  }
  KG_RETURN_IF_ERROR(
      Launch(KernelKind::kPick, args, parcel.picks * parcel.params.n / sizeof(PackedWord)));
  return stream_->CopyToHost(outputs_.at(slot), packed_, parcel.output_bytes());
}

absl::Status Pipeline::QueueLeaves(LaunchArgs args, bool abreast, const CardKernels& kernels) {
  const auto fill_card = [&](KernelKind kind, const CardKernels::Variants& variants) {
    args.variant = variants.in_use;
    return Launch(kind, args, args.leaves);
  };
  if (abreast) return fill_card(KernelKind::kAbreast, kernels.abreast);
  const auto chains = static_cast<uint32_t>(args.params.chains);
  if (kernels.has_chains && AreFewLeaves(args.leaves, kernels.shape()) &&
      args.leaves * chains <= kMaxChainEnds) {
    args.chain_ends = {chain_ends_, args.leaves * chains};
    KG_RETURN_IF_ERROR(Launch(KernelKind::kChains, args, args.chain_ends.size));
    if (kernels.has_l_trees) {
      return Launch(KernelKind::kLTrees, args,
                    BlocksFor(args.leaves, kLTreesInBlock) * kDeviceBlockSize,
                    std::bit_width(chains - 1));
    }
    return Launch(KernelKind::kLeaves, args, args.leaves);
  }
  return fill_card(KernelKind::kLeaves, kernels.alone);
}

absl::Status Pipeline::Launch(KernelKind kind, LaunchArgs args, size_t threads, uint32_t phases) {
  args.threads = threads;
  args.phases = phases;
  return stream_->Launch(kind, args);
}

absl::StatusOr<double> Pipeline::RunCeiling(int slot, HashFunction hash, uint32_t threads,
                                            uint32_t steps) {
  LaunchArgs args;
  args.params = {.hash = hash};
  args.steps = steps;
  args.nodes = {nodes_, ParcelLayout::kMaxNodes};
  std::unique_lock lock(queuing_);
  const auto start = std::chrono::steady_clock::now();
  KG_RETURN_IF_ERROR(Launch(KernelKind::kCeiling, args, threads));
  KG_RETURN_IF_ERROR(
      stream_->CopyToHost(outputs_.at(slot), nodes_ + threads - 1, sizeof(DeviceNode)));
  KG_RETURN_IF_ERROR(stream_->SetMark(slot));
  lock.unlock();
  // Awake throughout, because the time must not include a sleep.
  KG_RETURN_IF_ERROR(Await(slot, timeout_));
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

absl::Status Pipeline::Await(int slot, std::chrono::microseconds awake) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  while (true) {
    // Read before the query, so that a process that was suspended does not blame the card.
    const Clock::duration waited = Clock::now() - start;
    KG_ASSIGN_OR_RETURN(const bool is_done, stream_->HasPassed(slot));
    if (is_done) return absl::OkStatus();
    if (waited > timeout_) {
      return absl::UnavailableError(
          absl::StrCat("a launch did not finish within ", timeout_.count(), " ms"));
    }
    if (waited < awake) {
      std::this_thread::yield();
    } else {
      // Leaves the core to the CPU's own jobs. The card has the next parcel to go on with.
      std::this_thread::sleep_for(std::clamp<Clock::duration>(
          waited / 30, std::chrono::microseconds(100), std::chrono::milliseconds(5)));
    }
  }
}

}  // namespace keygrove
