#include "kernels/cuda/emulator/emulator.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <list>
#include <mutex>
#include <numeric>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/core/backend.h"
#include "kernels/cuda/device/kernels.h"
#include "kernels/cuda/emulator/emulated_warp.h"

namespace keygrove {
namespace {

using Clock = std::chrono::steady_clock;

struct Allocation {
  const CardStream* owner;
  int card;
  Memory memory;
  Bytes bytes;
};

class EmulatedDriver final : public Emulator, public std::enable_shared_from_this<EmulatedDriver> {
 public:
  explicit EmulatedDriver(EmulatorOptions options) : options_(std::move(options)) {}

  const EmulatorOptions& options() const { return options_; }

  int Version() override { return options_.driver_version; }
  absl::StatusOr<int> CountCards() override { return options_.cards; }
  absl::StatusOr<CardFacts> Describe(int card) override {
    return CardFacts{"the CUDA kernels, run on the CPU for tests", options_.compute_capability,
                     absl::StrCat("emulated card ", card)};
  }
  absl::StatusOr<uint32_t> ResidentThreads(int /*card*/, KernelKind kind, const LeafParams& params,
                                           uint32_t variant) override {
    if (variant >= (kind == KernelKind::kLeaves ? options_.variants : 1)) return 0;
    return FindEmulatedKernel(kind, params) != nullptr ? options_.resident_threads : 0;
  }
  absl::StatusOr<std::unique_ptr<CardStream>> OpenStream(int card) override;

  bool MemoryHolds(ByteView bytes) override {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(allocations_, [&](const Allocation& block) {
      return memmem(block.bytes.data(), block.bytes.size(), bytes.data(), bytes.size()) != nullptr;
    });
  }

  absl::StatusOr<void*> Allocate(const CardStream* owner, int card, Memory memory, size_t size) {
    const std::scoped_lock lock(mutex_);
    size_t used = size;
    for (const Allocation& block : allocations_) {
      if (block.card == card && block.memory == Memory::kDevice) used += block.bytes.size();
    }
    if (memory == Memory::kDevice && used > options_.device_memory) {
      return absl::AbortedError("could not allocate device memory: out of memory");
    }
    constexpr uint8_t kGarbage = 0xa5;
    allocations_.push_back({owner, card, memory, Bytes(size, kGarbage)});
    return allocations_.back().bytes.data();
  }

  void MarkHung(int card) {
    const std::scoped_lock lock(mutex_);
    hung_cards_.insert(card);
  }

  void FreeAll(const CardStream* owner, int card) {
    const std::scoped_lock lock(mutex_);
    CHECK(!hung_cards_.contains(card)) << "on a real card, this call would never return";
    allocations_.remove_if([&](const Allocation& block) { return block.owner == owner; });
  }

  absl::Status CheckRange(const CardStream* owner, Memory memory, const void* start, size_t size) {
    const std::scoped_lock lock(mutex_);
    const auto begin = reinterpret_cast<uintptr_t>(start);
    const bool inside = std::ranges::any_of(allocations_, [&](const Allocation& block) {
      const auto base = reinterpret_cast<uintptr_t>(block.bytes.data());
      return block.owner == owner && block.memory == memory && begin >= base &&
             begin + size <= base + block.bytes.size();
    });
    if (inside || size == 0) return absl::OkStatus();
    return absl::InternalError("an address lies outside the stream's memory");
  }

 private:
  const EmulatorOptions options_;
  std::mutex mutex_;
  std::list<Allocation> allocations_;
  std::set<int> hung_cards_;
};

class EmulatedStream final : public CardStream {
 public:
  EmulatedStream(std::shared_ptr<EmulatedDriver> driver, int card)
      : driver_(std::move(driver)), card_(card), random_(card) {}
  ~EmulatedStream() override { driver_->FreeAll(this, card_); }

  absl::StatusOr<void*> Allocate(Memory memory, size_t size) override {
    return driver_->Allocate(this, card_, memory, size);
  }

  absl::Status CopyToDevice(void* device, const void* pinned, size_t size) override {
    return Copy(Memory::kDevice, device, Memory::kPinned, pinned, size);
  }

  absl::Status CopyToHost(void* pinned, const void* device, size_t size) override {
    return Copy(Memory::kPinned, pinned, Memory::kDevice, device, size);
  }

  absl::Status Zero(void* device, size_t size) override {
    KG_RETURN_IF_ERROR(driver_->CheckRange(this, Memory::kDevice, device, size));
    Queue([=] { std::memset(device, 0, size); });
    return absl::OkStatus();
  }

  absl::Status Launch(KernelKind kind, const LaunchArgs& args) override {
    if (FindEmulatedKernel(kind, args.params) == nullptr) return NoKernel();
    if (args.threads == 0) return absl::InternalError("a launch has an empty grid");
    KG_RETURN_IF_ERROR(CheckArrays(args.trees, args.leaf_seeds, args.jobs, args.signings,
                                   args.picks, args.chain_ends, args.nodes, args.packed));
    const EmulatorOptions& options = driver_->options();
    const LaunchFault fault = options.fault ? options.fault(card_, kind, args) : LaunchFault::kNone;
    if (fault == LaunchFault::kRefused) {
      return absl::UnavailableError("could not launch a kernel: injected fault");
    }
    Queue([=, this] { Run(kind, args, fault); });
    return absl::OkStatus();
  }

  absl::Status SetMark(int mark) override {
    const std::scoped_lock lock(queue_mutex_);
    is_ahead_.at(mark) = true;
    queue_.emplace_back([this, mark] { is_ahead_.at(mark) = false; });
    return absl::OkStatus();
  }

  absl::StatusOr<bool> HasPassed(int mark) override {
    const std::scoped_lock lock(queue_mutex_);
    for (; is_ahead_.at(mark) && error_.ok() && Clock::now() >= busy_until_; queue_.pop_front()) {
      queue_.front()();
    }
    KG_RETURN_IF_ERROR(error_);
    return !is_ahead_.at(mark);
  }

 private:
  void Queue(std::function<void()> operation) {
    const std::scoped_lock lock(queue_mutex_);
    queue_.push_back(std::move(operation));
  }

  absl::Status Copy(Memory to_memory, void* to, Memory from_memory, const void* from, size_t size) {
    KG_RETURN_IF_ERROR(driver_->CheckRange(this, to_memory, to, size));
    KG_RETURN_IF_ERROR(driver_->CheckRange(this, from_memory, from, size));
    Queue([=] { std::memcpy(to, from, size); });
    return absl::OkStatus();
  }

  template <class... T>
  absl::Status CheckArrays(DeviceArray<T>... arrays) {
    absl::Status status;
    (status.Update(
         driver_->CheckRange(this, Memory::kDevice, arrays.data, arrays.size * sizeof(T))),
     ...);
    return status;
  }

  std::vector<uint32_t> Shuffled(uint32_t count) {
    std::vector<uint32_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::ranges::shuffle(numbers, random_);
    return numbers;
  }

  void RunThreads(EmulatedKernel kernel, const LaunchArgs& args) {
    for (const uint32_t block :
         Shuffled((args.threads + kDeviceBlockSize - 1) / kDeviceBlockSize)) {
      for (uint32_t phase = 0; phase < args.phases; ++phase) {
        for (const uint32_t thread : Shuffled(kDeviceBlockSize)) {
          kernel(args, {block, kDeviceBlockSize, thread, phase});
        }
      }
    }
  }

  void RunWarps(EmulatedKernel kernel, const LaunchArgs& args) {
    for (const uint32_t warp : Shuffled((args.threads + kWarpSize - 1) / kWarpSize)) {
      const auto body = [&](uint32_t thread, WarpModel& model) {
        const uint32_t id = warp * kWarpSize + thread;
        kernel(args, {id / kDeviceBlockSize, kDeviceBlockSize, id % kDeviceBlockSize, 0, &model});
      };
      error_.Update(RunEmulatedWarp(body, driver_->options().omitted_barrier));
    }
  }

  void Run(KernelKind kind, const LaunchArgs& args, LaunchFault fault) {
    const EmulatorOptions& options = driver_->options();
    const EmulatedKernel kernel = FindEmulatedKernel(kind, args.params);
    kind == KernelKind::kAbreast ? RunWarps(kernel, args) : RunThreads(kernel, args);

    switch (fault) {
      case LaunchFault::kCrash:
        error_ = absl::UnavailableError("could not run a kernel: injected fault");
        break;
      case LaunchFault::kHang:
        busy_until_ = Clock::time_point::max();
        driver_->MarkHung(card_);
        break;
      case LaunchFault::kSlow:
        busy_until_ = Clock::now() + options.slow_launch;
        break;
      case LaunchFault::kFlipFirst:
      case LaunchFault::kFlipAll:
        for (uint32_t i = 0; i < (fault == LaunchFault::kFlipAll ? args.leaves : 1); ++i) {
          args.nodes[i].bytes[0] ^= 1;
        }
        break;
      case LaunchFault::kNone:
      case LaunchFault::kRefused:
        break;
    }
  }

  const std::shared_ptr<EmulatedDriver> driver_;
  const int card_;
  std::mt19937 random_;
  std::mutex queue_mutex_;
  std::deque<std::function<void()>> queue_;
  std::array<bool, kMarks> is_ahead_ = {};
  Clock::time_point busy_until_;
  absl::Status error_;
};

absl::StatusOr<std::unique_ptr<CardStream>> EmulatedDriver::OpenStream(int card) {
  return std::make_unique<EmulatedStream>(shared_from_this(), card);
}

}  // namespace

std::shared_ptr<Emulator> Emulator::Create(EmulatorOptions options) {
  return std::make_shared<EmulatedDriver>(std::move(options));
}

}  // namespace keygrove
