#include "kernels/cuda/emulator/emulated_warp.h"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"

namespace keygrove {
namespace {

class EmulatedWarp final : public WarpModel {
 public:
  explicit EmulatedWarp(std::optional<uint32_t> omitted_barrier)
      : omitted_barrier_(omitted_barrier) {}

  void* Row(uint32_t thread, uint32_t row, Access access) override {
    const std::scoped_lock lock(mutex_);
    SharedRow& shared = rows_.at(row);
    const uint32_t self = uint32_t{1} << thread;
    const bool writes = access == Access::kWrite;
    if (((shared.writers | (writes ? shared.readers : 0)) & ~self) != 0) {
      Fail(absl::StrCat("threads race on row ", row, " of shared memory: a barrier is missing"));
    } else if (!writes && !shared.is_set) {
      Fail(absl::StrCat("row ", row, " of shared memory is read too soon: a barrier is missing"));
    }
    // After a fault the threads run on unchecked, so each gets a row of its own.
    if (!fault_.ok()) return spare_rows_.at(thread).bytes.data();
    (writes ? shared.writers : shared.readers) |= self;
    shared.is_set = true;
    return shared.bytes.data();
  }

  void Sync(uint32_t thread) override {
    std::unique_lock lock(mutex_);
    if (barriers_.at(thread)++ == omitted_barrier_) return;
    if (++waiting_ == kWarpSize) {
      waiting_ = 0;
      ++epoch_;
      for (SharedRow& row : rows_) row.writers = row.readers = 0;
      changed_.notify_all();
      return;
    }
    CheckNoneWaitsInVain();
    changed_.wait(lock, [this, epoch = epoch_] { return epoch_ != epoch || !fault_.ok(); });
  }

  void ThreadHasEnded() {
    const std::scoped_lock lock(mutex_);
    any_ended_ = true;
    CheckNoneWaitsInVain();
  }

  // Once all threads have ended.
  const absl::Status& fault() const { return fault_; }

 private:
  struct SharedRow {
    alignas(16) std::array<uint8_t, kRowBytes> bytes = {};
    bool is_set = false;
    uint32_t writers = 0;  // In this epoch, a bit for each thread.
    uint32_t readers = 0;
  };

  void CheckNoneWaitsInVain() {
    if (any_ended_ && waiting_ > 0) Fail("only some threads of a warp reach a barrier");
  }

  void Fail(std::string_view reason) {
    fault_.Update(absl::InternalError(reason));
    changed_.notify_all();
  }

  const std::optional<uint32_t> omitted_barrier_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<SharedRow, kWarpSize> rows_;
  std::array<SharedRow, kWarpSize> spare_rows_;
  std::array<uint32_t, kWarpSize> barriers_ = {};  // How many each thread has reached.
  uint32_t waiting_ = 0;
  uint64_t epoch_ = 0;
  bool any_ended_ = false;
  absl::Status fault_;
};

}  // namespace

absl::Status RunEmulatedWarp(const std::function<void(uint32_t thread, WarpModel&)>& body,
                             std::optional<uint32_t> omitted_barrier) {
  EmulatedWarp warp(omitted_barrier);
  std::vector<std::thread> threads;
  threads.reserve(kWarpSize);
  for (uint32_t thread = 0; thread < kWarpSize; ++thread) {
    threads.emplace_back([&, thread] {
      body(thread, warp);
      warp.ThreadHasEnded();
    });
  }
  for (std::thread& thread : threads) thread.join();
  return warp.fault();
}

}  // namespace keygrove
