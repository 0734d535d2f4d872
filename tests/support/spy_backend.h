// An engine whose only back end lets a test see, and spoil, each batch.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "tests/support/keys.h"

namespace keygrove {

using Spy = std::function<void(absl::Span<const SubtreeJob>, std::vector<SubtreeResult>&)>;

class SpyBackend final : public Backend {
 public:
  explicit SpyBackend(Spy spy) : spy_(std::move(spy)) {}

  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& params) override {
    return BatchShape{8, 256, params.scheme == Scheme::kXmss ? kKeysAbreast : 1};
  }

  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override {
    std::vector<SubtreeResult> results = Must(CpuBackendNamed("portable")->Compute(params, jobs));
    // The self-test's tree is the only one of height 20 in these tests.
    if (jobs.front().tree->height != 20) spy_(jobs, results);
    return results;
  }

 private:
  Spy spy_;
};

inline EngineOptions SpiedOn(int threads, const Spy& spy) {
  EngineOptions options = {.threads = threads};
  options.sources.cpu = [spy] {
    std::vector<BackendOffer> offers;
    offers.push_back({"portable", std::make_unique<SpyBackend>(spy)});
    return offers;
  };
  options.sources.cuda = [] { return std::vector<BackendOffer>(); };
  return options;
}

}  // namespace keygrove
