// A loop that the pool works on while its caller does something else.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "base/stage_time.h"

namespace keygrove {

class SharedLoop;

// As ParallelFor, in two steps. The pool's threads take loops in the order in which they began, so
// those that have finished their part of one go on to the next without waiting for the slowest.
class ParallelLoop {
 public:
  ParallelLoop(Stage stage, size_t count, std::function<absl::Status(size_t)> body,
               int threads = 0);

  // Without Finish, it waits for the indexes that have begun and leaves out the rest.
  ~ParallelLoop();

  // Joins the work, and returns what ParallelFor would.
  absl::Status Finish();

 private:
  const std::function<absl::Status(size_t)> body_;
  const std::unique_ptr<SharedLoop> loop_;  // Last, since its threads call the body.
};

}  // namespace keygrove
