// Spreads a loop over the cores.
//
// One pool of threads serves the whole process, so many requests at once start no more of them.
// OpenMP would give each calling thread a team of its own, and aborts if it cannot start one.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/stage_time.h"
#include "base/status_macros.h"

namespace keygrove {

// How many threads share a loop at most: the usable CPUs, unless the program has set a limit.
int ParallelThreads();
void LimitParallelThreads(int threads);

// Lets a program prepare each start of a pool thread. A library leaves signals to its host.
using ThreadStarter = void (*)(absl::FunctionRef<void()> start);
void StartParallelThreadsWith(ThreadStarter starter);

// Calls `body` for each index below `count`, on this thread and on those of the pool that are free.
// Returns the error of the lowest index that failed; indexes above it may have been left out.
// `threads` is a further limit, unless it is zero.
absl::Status ParallelFor(Stage stage, size_t count, absl::FunctionRef<absl::Status(size_t)> body,
                         int threads = 0);

// The same for a body with a result. The results are in the order of their indexes.
template <class Result>
absl::StatusOr<std::vector<Result>> ParallelMap(
    Stage stage, size_t count, absl::FunctionRef<absl::StatusOr<Result>(size_t)> body,
    int threads = 0) {
  std::vector<std::optional<Result>> slots(count);
  const auto fill = [&](size_t index) -> absl::Status {
    KG_ASSIGN_OR_RETURN(Result result, body(index));
    slots[index].emplace(std::move(result));
    return absl::OkStatus();
  };
  KG_RETURN_IF_ERROR(ParallelFor(stage, count, fill, threads));
  std::vector<Result> results;
  results.reserve(count);
  for (std::optional<Result>& slot : slots) results.push_back(*std::move(slot));
  return results;
}

}  // namespace keygrove
