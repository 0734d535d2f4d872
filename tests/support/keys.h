// Keys from the engine and from the plain scheme, and back ends held against the plain scheme.
#pragma once

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "kernels/core/backend.h"
#include "kernels/cpu/driver.h"
#include "schemes/slhdsa/haraka.h"
#include "tests/support/testing.h"

namespace keygrove {

using Keys = std::vector<std::shared_ptr<const GeneratedKey>>;

Order OrderFor(const ParameterSet& params, const std::string& backend = "auto", uint64_t count = 1);
Order SeededOrder(const ParameterSet& params, ByteView seeds, const std::string& backend = "auto");

// Runs an order to its end, releasing keys as they come.
absl::StatusOr<Keys> GenerateAll(Engine& engine, Order order);

// Whether `key` is what one leaf after another on the plain scheme gives for its seeds.
testing::AssertionResult MatchesSequentialRun(const PrivateKey& key);

// Whether two keys have the same root and state.
testing::AssertionResult SameKey(const PrivateKey& a, const PrivateKey& b);

// Runs one batch with a job of each height in `levels`, each from a tree of its own with random
// seeds, place and address, and compares every node with the plain scheme's. With more `keys`, each
// job comes that many times, with other seeds.
testing::AssertionResult BatchMatchesPlain(Backend& backend, const TreeParams& params,
                                           const std::vector<uint32_t>& levels,
                                           std::mt19937& random, int keys = 1);

// Null if this machine cannot run it. Lives as long as the program.
Backend* CpuBackendNamed(const std::string& name);
inline const std::vector<std::string> kCpuBackends = [] {
  std::vector<std::string> names;
  for (const InstructionSet& set : InstructionSets()) names.push_back(set.name);
  return names;
}();
inline const std::vector<std::string> kAllBackends = [] {
  std::vector<std::string> names = kCpuBackends;
  names.insert(names.end(), {"cuda", "cuda-emulated"});
  return names;
}();

inline bool HasKernel(const std::string& backend, const LeafParams& params) {
  const bool is_xmss = params.scheme == Scheme::kXmss || params.scheme == Scheme::kWotsBr ||
                       params.scheme == Scheme::kWotsC;
  if (backend == "avx512-sha" && is_xmss) return false;
  if (backend == "avx512-x2") {
    return params.scheme != Scheme::kGmss &&
           (params.hash == HashFunction::kSha256 || params.hash == HashFunction::kSha512);
  }
  if (params.hash == HashFunction::kHaraka && !CheckCpuHasAes().ok()) return false;
  if (backend == "arm-sha3") {
    return params.hash != HashFunction::kHaraka && params.hash != HashFunction::kSwifft;
  }
  if (backend.starts_with("cuda"))
    return params.hash != HashFunction::kHaraka && params.hash != HashFunction::kSwifft;
  return backend.find("sha") == std::string::npos || params.hash == HashFunction::kSha256;
}

}  // namespace keygrove
