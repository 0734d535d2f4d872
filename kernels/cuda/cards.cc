#include "kernels/cuda/cards.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/cuda/ceiling.h"
#include "kernels/cuda/emulator.h"
#include "kernels/cuda/pipeline.h"

namespace keygrove {
namespace {

constexpr int kOldestDriver = 13000;
constexpr int kOldestCapability = 75;

// While one stream's batch reduces its trees and returns, the other's leaves fill the card.
constexpr int kStreams = 2;

// A hung card may still write to its buffers, and freeing any of them would hang the caller too.
void KeepForever(std::vector<std::unique_ptr<Pipeline>> pipelines) {
  static std::mutex mutex;
  static auto* const kKept = new std::vector<std::unique_ptr<Pipeline>>;
  const std::scoped_lock lock(mutex);
  std::ranges::move(pipelines, std::back_inserter(*kKept));
}

class CardBackend final : public Backend {
 public:
  CardBackend(std::shared_ptr<CardDriver> driver, int card, std::chrono::milliseconds timeout)
      : driver_(std::move(driver)), card_(card), timeout_(timeout) {}

  ~CardBackend() override {
    if (std::ranges::any_of(idle_, &Pipeline::IsHung)) KeepForever(std::move(idle_));
  }

  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& params) override {
    const std::scoped_lock lock(mutex_);
    for (; fault_.ok() && pipelines_made_ < kStreams; ++pipelines_made_) fault_ = AddPipeline();
    KG_RETURN_IF_ERROR(fault_);
    if (!shapes_.contains(params)) {
      KG_ASSIGN_OR_RETURN(const uint32_t threads,
                          driver_->ResidentThreads(card_, KernelKind::kLeaves, params));
      KG_ASSIGN_OR_RETURN(const uint32_t abreast,
                          driver_->ResidentThreads(card_, KernelKind::kAbreast, params));
      shapes_[params] = {std::min(threads, Pipeline::kMaxLeaves), Pipeline::kMaxLeaves, abreast > 0,
                         kWarpSize};
    }
    return shapes_[params];
  }

  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override {
    KG_ASSIGN_OR_RETURN(const BatchShape shape, ShapeFor(params));
    if (shape.lanes == 0) return NoKernel();
    std::unique_lock lock(mutex_);
    pipeline_returned_.wait(lock, [&] { return !idle_.empty(); });
    KG_RETURN_IF_ERROR(fault_);
    std::unique_ptr<Pipeline> pipeline = std::move(idle_.back());
    idle_.pop_back();

    lock.unlock();
    absl::StatusOr<std::vector<SubtreeResult>> results = pipeline->Compute(params, jobs, shape);
    lock.lock();

    fault_.Update(results.status());
    idle_.push_back(std::move(pipeline));
    pipeline_returned_.notify_all();
    return results;
  }

  absl::StatusOr<double> MeasureCeiling(const LeafParams& params) override {
    constexpr uint32_t kSteps = 4096;
    KG_ASSIGN_OR_RETURN(const BatchShape shape, ShapeFor(params));
    if (shape.lanes == 0) return NoKernel();
    KG_ASSIGN_OR_RETURN(const CeilingRun run, RunCeiling(*driver_, card_, params.hash, kSteps));
    return run.compressions_per_second;
  }

 private:
  absl::Status AddPipeline() {
    KG_ASSIGN_OR_RETURN(std::unique_ptr<CardStream> stream, driver_->OpenStream(card_));
    KG_ASSIGN_OR_RETURN(auto pipeline, Pipeline::Create(std::move(stream), timeout_));
    idle_.push_back(std::move(pipeline));
    return absl::OkStatus();
  }

  const std::shared_ptr<CardDriver> driver_;
  const int card_;
  const std::chrono::milliseconds timeout_;

  std::mutex mutex_;
  std::condition_variable pipeline_returned_;
  int pipelines_made_ = 0;
  std::vector<std::unique_ptr<Pipeline>> idle_;
  std::map<LeafParams, BatchShape> shapes_;
  absl::Status fault_;
};

absl::StatusOr<int> CountUsableCards(CardDriver& driver) {
  const int version = driver.Version();
  if (version == 0) return absl::NotFoundError("no NVIDIA driver is installed");
  if (version < kOldestDriver) {
    return absl::UnavailableError(absl::StrCat("the NVIDIA driver supports CUDA ", version / 1000,
                                               ".", version % 1000 / 10,
                                               ", but CUDA 13.0 (driver 580 or later) is needed"));
  }
  KG_ASSIGN_OR_RETURN(const int count, driver.CountCards());
  if (count == 0) return absl::NotFoundError("the NVIDIA driver finds no card");
  return count;
}

BackendOffer OfferCard(std::string name, const std::shared_ptr<CardDriver>& driver, int card,
                       std::chrono::milliseconds timeout) {
  const absl::StatusOr<CardFacts> facts = driver->Describe(card);
  if (!facts.ok()) return {std::move(name), facts.status()};
  if (facts->compute_capability < kOldestCapability) {
    return {
        std::move(name),
        absl::UnavailableError(absl::StrCat("the card is sm_", facts->compute_capability,
                                            ", but sm_", kOldestCapability, " or later is needed")),
        facts->model};
  }
  return {std::move(name), std::make_unique<CardBackend>(driver, card, timeout), facts->model,
          kStreams};
}

}  // namespace

std::vector<BackendOffer> OfferCards(const std::string& prefix,
                                     const absl::StatusOr<std::shared_ptr<CardDriver>>& driver,
                                     std::chrono::milliseconds timeout) {
  std::vector<BackendOffer> offers;
  const absl::StatusOr<int> count = driver.ok() ? CountUsableCards(**driver) : driver.status();
  if (!count.ok()) offers.push_back({prefix, count.status()});
  for (int card = 0; card < count.value_or(0); ++card) {
    offers.push_back(OfferCard(absl::StrCat(prefix, ":", card), *driver, card, timeout));
  }
  return offers;
}

std::vector<BackendOffer> OfferCudaCards() { return OfferCards("cuda", OpenCudaDriver()); }

std::vector<BackendOffer> OfferEmulatedCard() {
  return OfferCards("cuda-emulated", std::shared_ptr<CardDriver>(Emulator::Create({})));
}

}  // namespace keygrove
