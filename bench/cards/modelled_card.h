// An H100 by the simulated card's model of cycles. Only //bench:model links it.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "kernels/core/backend.h"

namespace keygrove {

inline constexpr int kMultiprocessorsOfH100 = 132;

// The simulated card, with that many multiprocessors. The last one must be gone.
class TimedCard {
 public:
  explicit TimedCard(int multiprocessors);

  Backend& backend() { return *backend_; }
  // Of each launch since the last call.
  static std::vector<double> TakeSeconds();

 private:
  std::unique_ptr<Backend> backend_;
};

// For keys that are made again and again from the same seeds. It interprets each shape of batch
// once. From then on it takes the model's time for it, and looks the answers up.
class ModelledCard final : public Backend {
 public:
  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& params) override;
  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override;

  struct Cost {
    std::vector<double> launches;
    double seconds = 0;  // With what is assumed for the copies and between the launches.
  };
  // Of each batch since the last call, but for self-tests.
  std::vector<Cost> TakeCosts();

 private:
  SubtreeResult LookUp(const SubtreeJob& job);
  const Cost& CostOf(const LeafParams& params, absl::Span<const SubtreeJob> jobs);

  TimedCard card_{kMultiprocessorsOfH100};
  std::mutex mutex_;
  std::map<std::string, NodeMap> trees_;  // By their input's bytes.
  std::map<std::vector<uint32_t>, Cost> by_heights_;
  std::vector<Cost> costs_;
};

}  // namespace keygrove
