// One card as a back end. Every call into its driver is made on a thread that can be left behind.
#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kernels/core/backend.h"
#include "kernels/core/guarded_thread.h"
#include "kernels/cuda/driver.h"
#include "kernels/cuda/pipeline.h"

namespace keygrove {

struct CardTimeouts {
  // A launch takes some tens of milliseconds, or a few hundred on a small or shared card.
  std::chrono::milliseconds launch{10'000};
  std::chrono::milliseconds call{11'000};  // For a parcel's calls to the driver, and that wait.
  // A context can take many seconds, and so can compiling the PTX for a card that is new to us.
  std::chrono::milliseconds waking{60'000};
};

class CardBackend final : public Backend {
 public:
  // One stream's leaves fill the card while the other's end, and each has its next parcel queued.
  static constexpr int kStreams = 2;
  static constexpr int kWorkers = kStreams * Pipeline::kSlots;

  CardBackend(std::shared_ptr<CardDriver> driver, int card, CardTimeouts timeouts);
  ~CardBackend() override;

  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& params) override;
  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override;
  absl::StatusOr<double> MeasureCeiling(const LeafParams& params) override;
  uint32_t CountVariants(const LeafParams& params, bool abreast) override;
  void UseVariant(const LeafParams& params, bool abreast, uint32_t variant) override;
  void Interrupt() override;

  struct CeilingRun {
    uint32_t threads = 0;
    double seconds = 0;
    Node last_value;  // Of the last thread, to check the work.
  };
  absl::StatusOr<CeilingRun> RunCeiling(const LeafParams& params, uint32_t steps);

 private:
  struct Slot {
    std::shared_ptr<Pipeline> pipeline;
    int number = 0;  // In that pipeline.
    GuardedThread thread;
  };

  absl::StatusOr<CardKernels> KernelsFor(const LeafParams& params);
  CardKernels::Variants& VariantsOf(const LeafParams& params, bool abreast);
  absl::Status OpenPipelines();
  // Waits for an idle slot. An error of `use` is the card's for good.
  absl::Status WithSlot(absl::FunctionRef<absl::Status(Slot&)> use);
  Patience ForWork(std::chrono::microseconds awake) const;

  const std::shared_ptr<CardDriver> driver_;
  const int card_;
  const CardTimeouts timeouts_;
  std::array<Slot, kWorkers> slots_;

  std::mutex waking_mutex_;
  GuardedThread waking_thread_;

  std::mutex mutex_;
  std::condition_variable slot_returned_;
  std::deque<Slot*> idle_;
  std::map<LeafParams, CardKernels> kernels_;
  absl::Status fault_;
};

}  // namespace keygrove
