#include "engine/devices/device.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/status_macros.h"
#include "engine/devices/self_test.h"
#include "schemes/core/plain_hash.h"

namespace keygrove {

double SecondsOn(clockid_t clock) {
  timespec now = {};
  clock_gettime(clock, &now);
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(now));
}

Device::Device(DeviceInfo info, absl::StatusOr<std::unique_ptr<Backend>> backend, FaultLog log)
    : info_(std::move(info)), log_(std::move(log)), health_(Identified(backend.status())) {
  if (backend.ok()) backend_ = *std::move(backend);
}

absl::Status Device::health() const {
  const std::scoped_lock lock(health_mutex_);
  return health_;
}

absl::Status Device::availability() const {
  const std::scoped_lock lock(health_mutex_);
  return health_.ok() ? absence_ : health_;
}

void Device::SetAbsence(const absl::Status& reason) {
  const std::scoped_lock lock(health_mutex_);
  if (!has_worked_) absence_ = Identified(reason);
}

void Device::Interrupt() {
  if (backend_ != nullptr) backend_->Interrupt();
}

absl::Status Device::Identified(const absl::Status& reason) const {
  if (reason.ok() || info_.identity.empty()) return reason;
  return {reason.code(), absl::StrCat(reason.message(), " (", info_.identity, ")")};
}

void Device::Retire(const absl::Status& cause) {
  const absl::Status reason = Identified(cause);
  {
    const std::scoped_lock lock(health_mutex_);
    const bool was_healthy = health_.ok();
    if (was_healthy || (absl::IsDataLoss(reason) && !absl::IsDataLoss(health_))) health_ = reason;
    if (!was_healthy) return;
  }
  // An interrupted call is no fault of the device's.
  if (log_ && !absl::IsCancelled(reason)) log_(*this, reason);
}

absl::StatusOr<Speed> Device::Prepare(const LeafParams& params) {
  const std::scoped_lock lock(speeds_mutex_);
  KG_RETURN_IF_ERROR(health());
  if (const auto known = speeds_.find(params); known != speeds_.end()) return known->second;

  const absl::StatusOr<BatchShape> shape = backend_->ShapeFor(params);
  if (shape.ok() && shape->lanes == 0) {
    return absl::UnimplementedError(
        absl::StrCat("it has no kernel for this scheme with ", NameOf(params.hash)));
  }
  absl::StatusOr<Speed> speed = shape.ok() ? RaceAndMeasure(params) : shape.status();
  if (absl::IsAborted(speed.status())) return speed;
  if (!speed.ok()) {
    Retire(speed.status());
    return health();
  }
  speeds_[params] = *speed;
  const std::scoped_lock health_lock(health_mutex_);
  has_worked_ = true;
  absence_ = absl::OkStatus();
  return speed;
}

bool Device::Retest(const LeafParams& params) {
  const absl::StatusOr<Speed> speed = Prepare(params);
  const absl::Status status = speed.ok() ? Measure(params, speed->shape).status() : speed.status();
  if (!status.ok()) Retire(status);
  return status.ok();
}

absl::StatusOr<Speed> Device::RaceAndMeasure(const LeafParams& params) {
  KG_ASSIGN_OR_RETURN(const uint32_t variant, RaceVariants(params, /*abreast=*/false));
  KG_ASSIGN_OR_RETURN(const uint32_t variant_abreast, RaceVariants(params, /*abreast=*/true));
  KG_ASSIGN_OR_RETURN(const BatchShape shape, backend_->ShapeFor(params));
  KG_ASSIGN_OR_RETURN(Speed speed, Measure(params, shape));
  speed.variant = variant;
  speed.variant_abreast = variant_abreast;
  return speed;
}

// A card's speed does not change with other load, as a CPU back end's does, so one race settles it.
absl::StatusOr<uint32_t> Device::RaceVariants(const LeafParams& params, bool abreast) {
  const uint32_t variants = backend_->CountVariants(params, abreast);
  if (variants < 2) return 0;
  std::pair<double, uint32_t> best = {0, 0};
  for (uint32_t variant = 0; variant < variants; ++variant) {
    backend_->UseVariant(params, abreast, variant);
    KG_ASSIGN_OR_RETURN(const BatchShape shape, backend_->ShapeFor(params));
    // Twice what fills the card, since its warps drift apart only as they go on.
    const uint32_t leaves = 2 * shape.lanes;
    KG_ASSIGN_OR_RETURN(const double seconds,
                        TimeSelfTest(params, leaves, /*runs=*/1, abreast ? shape.keys_abreast : 1));
    best = std::max(best, {leaves / seconds, variant});
  }
  backend_->UseVariant(params, abreast, best.second);
  return best.second;
}

absl::StatusOr<Speed> Device::Measure(const LeafParams& params, BatchShape shape) {
  Speed speed = {shape};
  // A card has one kernel for small batches and another for full ones.
  if (!info_.is_cpu) {
    KG_ASSIGN_OR_RETURN(speed.latency_seconds, TimeSelfTest(params, 2, /*runs=*/2));
  }
  const int runs = info_.is_cpu ? 3 : 1;
  KG_ASSIGN_OR_RETURN(const double seconds, TimeSelfTest(params, shape.lanes, runs));
  if (info_.is_cpu) speed.latency_seconds = seconds;
  const double rate = shape.lanes / seconds;
  speed.leaves_per_second = info_.is_cpu ? rate : rate / info_.workers;
  if (shape.keys_abreast == 1) return speed;

  const uint32_t leaves = std::max<uint32_t>(shape.lanes, 2 * shape.keys_abreast);
  KG_ASSIGN_OR_RETURN(const double abreast, TimeSelfTest(params, leaves, runs, shape.keys_abreast));
  // The share of the work that it saves bounds the gain; anything beyond is noise.
  speed.gain_abreast = std::clamp(leaves / abreast / rate, 1.0, 1.3);
  return speed;
}

absl::StatusOr<double> Device::TimeSelfTest(const LeafParams& params, uint32_t leaves, int runs,
                                            int trees) {
  // CPU time keeps a busy machine from misranking the CPU's back ends.
  const clockid_t clock = info_.is_cpu ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < runs; ++run) {
    const double start = SecondsOn(clock);
    KG_RETURN_IF_ERROR(RunSelfTest(*backend_, params, leaves, trees));
    best = std::min(best, SecondsOn(clock) - start);
  }
  constexpr double kClockResolution = 1e-6;
  return std::max(best, kClockResolution);
}

}  // namespace keygrove
