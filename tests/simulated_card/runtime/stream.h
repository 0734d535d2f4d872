// A queue of work that runs as late as the runtime's rules allow.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>

#include <cuda_runtime_api.h>

namespace keygrove::simulated {

// Nothing runs until the host has asked about it and been told twice that it is not ready. Then it
// runs, on the thread that asks, and no further than was asked. So a host that reuses pinned memory
// or reads a result without waiting gets wrong bytes every time, not just now and then.
class Stream {
 public:
  // cudaErrorNotReady means that it never ends. Any other error is a crash.
  using Work = std::function<cudaError_t()>;

  // The number of pieces of work that came before.
  using Place = uint64_t;

  void Add(Work work) { queue_.push_back(std::move(work)); }
  Place end() const { return finished_ + queue_.size(); }
  bool HasReached(Place place) const { return place <= finished_; }

  cudaError_t Poll(Place place);
  cudaError_t RunUpTo(Place place);

 private:
  std::deque<Work> queue_;
  Place finished_ = 0;
  int polls_in_vain_ = 0;
};

}  // namespace keygrove::simulated
