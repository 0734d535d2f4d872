// Times work against a baseline that runs in turn with it, so that a ratio survives a noisy
// machine.
#pragma once

#include <benchmark/benchmark.h>

#include <ctime>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/status/statusor.h"
#include "engine/engine.h"
#include "kernels/core/backend.h"
#include "schemes/slhdsa/message.h"

namespace keygrove {

// Does some work and returns how many units that was.
using Workload = std::function<double()>;

// Reports the median rate as "UNIT/s", and the median of the turns' ratios as `ratio_name`.
void MeasureAgainst(benchmark::State& state, const std::string& unit, const Workload& work,
                    const std::string& ratio_name, const Workload& baseline,
                    clockid_t clock = CLOCK_MONOTONIC);

void Register(const std::string& name, int turns,
              const std::function<void(benchmark::State&)>& body);

// These count compressions.
Workload OpenSslLongBuffer(HashFunction hash);
Workload BareChains(Backend& backend, const LeafParams& params);  // The kernel's chain loop alone.
Workload WholeKeys(Engine& engine, const ParameterSet& params, const std::string& backend,
                   uint64_t count);

PrivateKey OneKey(Engine& engine, const ParameterSet& params,
                  Verification verification = Verification::kSample);

// For a stateless key. The count is of what the engine computes: the key has most of the top tree.
std::vector<MessageDigest> SomeDigests(const PrivateKey& key, size_t count);
double CompressionsPerSignature(const ParameterSet& params);

template <class T>
T OrDie(absl::StatusOr<T> result) {
  CHECK_OK(result.status());
  return *std::move(result);
}

}  // namespace keygrove
