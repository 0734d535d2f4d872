// Measures whole keys on one back end, against that back end's own ceiling.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/engine.h"

namespace keygrove {

struct Figure {
  // `samples` must not be empty.
  static Figure Of(std::vector<double> samples);

  double median = 0;
  double lowest = 0;
  double highest = 0;
};

struct BenchmarkCase {
  ParameterSet params;
  std::string backend = "auto";
  int threads = 0;
  std::function<bool()> cancelled = [] { return false; };
};

struct BenchmarkResult {
  std::vector<const Device*> devices;
  int threads = 0;
  Figure keys_per_second;
  Figure latency_seconds;
  double compressions_per_second = 0;
  double ceiling_per_second = 0;
  double share_of_ceiling = 0;
  double share_of_instruction_ceiling = 0;  // Zero where there is none.
};

// Every key that it times has passed the check before release. Refuses a set of which one key would
// take over a minute.
absl::StatusOr<BenchmarkResult> RunBenchmark(Engine& engine, const BenchmarkCase& test);

// Makes an order's keys and drops them.
absl::Status MakeAndDrop(Engine& engine, Order order, const std::function<bool()>& cancelled);

}  // namespace keygrove
