// A back end with its name, its health and its measured speed.
#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "kernels/core/backend.h"

namespace keygrove {

double SecondsOn(clockid_t clock);

struct DeviceInfo {
  std::string backend;  // What --backend takes: "avx2", "cuda".
  std::string name;     // Tells the cards apart: "avx2", "cuda:0".
  std::string description;
  bool is_cpu = true;
  int workers = 1;  // Calls that it serves at once.
  std::string outrun_by = "";
  std::string identity = "";  // As in BackendOffer.
};

struct Speed {
  BatchShape shape;
  double leaves_per_second = 0;  // For each worker, while all are busy.
  double latency_seconds = 0;    // Of the smallest batch.
  double gain_abreast = 1;       // The factor on that rate for keys that go abreast.
  uint32_t variant = 0;          // The winners, as in Backend::UseVariant.
  uint32_t variant_abreast = 0;
};

// Thread-safe.
class Device {
 public:
  using FaultLog = std::function<void(const Device&, const absl::Status& reason)>;

  // An error in place of the back end says why the device is unavailable.
  Device(DeviceInfo info, absl::StatusOr<std::unique_ptr<Backend>> backend, FaultLog log);

  const DeviceInfo& info() const { return info_; }
  // An error here is for good.
  absl::Status health() const;
  // That, or why a card is not yet in use.
  absl::Status availability() const;

  // Only after a successful Prepare.
  Backend& backend() { return *backend_; }

  // Self-tests and measures on first use. Unimplemented if the device lacks the hash, and Aborted
  // for an error that may pass. Any other failure retires it.
  absl::StatusOr<Speed> Prepare(const LeafParams& params);

  // Repeats the self-test, and retires the device if it fails.
  bool Retest(const LeafParams& params);

  // For a card that has not yet worked. Prepare's success ends that.
  void SetAbsence(const absl::Status& reason);

  // As Backend::Interrupt.
  void Interrupt();

  // Takes the device out of use for good. DataLoss marks its earlier results as suspect too.
  void Retire(const absl::Status& cause);
  bool distrusted() const { return absl::IsDataLoss(health()); }

 private:
  absl::StatusOr<Speed> RaceAndMeasure(const LeafParams& params);
  absl::StatusOr<uint32_t> RaceVariants(const LeafParams& params, bool abreast);
  absl::StatusOr<Speed> Measure(const LeafParams& params, BatchShape shape);
  absl::StatusOr<double> TimeSelfTest(const LeafParams& params, uint32_t leaves, int runs,
                                      int trees = 1);

  absl::Status Identified(const absl::Status& reason) const;

  const DeviceInfo info_;
  const FaultLog log_;
  std::unique_ptr<Backend> backend_;

  std::mutex speeds_mutex_;
  std::map<LeafParams, Speed> speeds_;

  mutable std::mutex health_mutex_;
  absl::Status health_;
  absl::Status absence_;
  bool has_worked_ = false;
};

}  // namespace keygrove
